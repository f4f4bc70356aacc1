// The pipeline, from a parsed model and input shapes to a program.
#pragma once

#include "backend/backend.hpp"
#include "compile/hidden_operands.hpp"
#include "graph/fold_cache.hpp"
#include "import/source.hpp"

#include <sennit/sennit.hpp>

#include <mutex>

namespace sennit::api {

/// What one specialization gives.
struct Compiled {
  std::vector<TensorType> outputs;
  std::unique_ptr<const Executable> executable;
  Explanation explanation;
  /// About how much memory dropping it would free.
  size_t own_bytes = 0;
  HiddenOperands hidden;

  /// Like the executable's, for the model's own inputs and outputs. This must outlive it.
  std::unique_ptr<Runner> make_runner(std::byte* arena = nullptr) const {
    return with_hidden_operands(executable->make_runner(arena), hidden);
  }
};

/// One model under one set of options. Threads may share it.
class Compiler {
public:
  /// Checks the options and the graph constants.
  Compiler(std::shared_ptr<const import::Source> source, std::string name,
           const CompileOptions& options, std::unique_ptr<Backend> backend);

  const ModelInfo& info() const { return source_->info(); }
  const std::string& name() const { return name_; }
  int threads() const { return threads_; }
  const std::vector<std::string>& notices() const { return notices_; }
  CompileStatistics statistics() const;

  std::string target_name() const { return backend_->target_name(); }
  /// Whether small stages may go without machine code.
  bool may_evaluate() const { return !disabled_.contains("evaluate-small-stages"); }
  /// Whether a slice of an input is free, and leaves the rest of that input untouched.
  bool may_view_inputs() const {
    return backend_->reads_in_place() && !disabled_.contains("in-place");
  }

  /// The model, to be lowered stage by stage. It refers to this compiler.
  import::Routine entry() const;
  /// A builder that shares folded constants with the model's other graphs.
  graph::Builder start_graph();
  /// The whole model as the importer gives it, if it can be one graph.
  graph::Graph import_graph(const std::vector<TensorType>& inputs);
  Compiled compile(graph::Graph graph);
  std::string dump(graph::Graph graph, const std::string& stage);

private:
  /// Sees the program after each stage, and prints it only if it wants to.
  using Observer =
      std::function<void(std::string_view stage, const std::function<std::string()>& print)>;

  plan::Schedule make_schedule(graph::Graph& graph, const Observer& observe);

  std::shared_ptr<const import::Source> source_;
  std::string name_;
  KeySequences key_sequences_;
  std::set<std::string> disabled_;
  Layout layout_;
  int threads_;
  import::GraphConstants constants_;
  std::vector<std::string> notices_;
  graph::FoldCache folds_;
  mutable std::mutex backend_mutex_;
  std::unique_ptr<Backend> backend_;
};

} // namespace sennit::api
