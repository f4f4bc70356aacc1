// The pipeline, from a graph to a program: see `Compiler::compile`.
#pragma once

#include "compile/explain.hpp"
#include "compile/link.hpp"
#include "compile/switches.hpp"
#include "evaluate/fold_cache.hpp"
#include "import/source.hpp"

#include <mutex>

namespace sennit::pipeline {

enum class Goal : std::uint8_t {
  /// Loops of any length are unrolled, and what depends on the data is refused.
  one_stage,
  /// One stage if no control flow is left, so that it writes into the caller's tensors.
  model,
  /// What passes from an input to an output is in no stage.
  body,
  /// Likewise, and a stage without open sizes gets no code if the evaluator finishes it in the time
  /// that planning would take. Its sizes may never come again, and the smallest, such as 0 and 1,
  /// would each need kernels of their own.
  body_for_rare_sizes,
};

/// Collects the intermediate forms, which plans do not keep: they would outweigh the machine code.
struct Observer {
  /// One of `stage_names()`, or empty.
  std::string form;
  std::string dumped;
  /// Whether nothing will run, so that there is no need of code, or of a heading for each stage.
  bool only_dumps = false;
  /// By compiled stage, its graph before any pass on it.
  std::map<runtime::SharedStage, graph::Graph> graphs;
  std::map<runtime::SharedStage, memory::Schedule> schedules;
};

struct Request {
  Goal goal = Goal::one_stage;
  /// Of the first stage.
  std::string cause;
  MakeCallee make_callee = [](const graph::SharedBody&) { return runtime::Callee(); };
  Observer* observer = nullptr;
  /// For the explanations of the stages. It may be filled in until the first is asked for.
  std::shared_ptr<const SizeReport> sizes = std::make_shared<SizeReport>();
  /// See `runtime::Growth`.
  std::optional<Size> spare;
  bool has_pinned_sizes = false;
  bool is_for_saving = false;
};

/// One model under one set of options. Threads may share it.
class Compiler {
public:
  /// Checks the options and the graph constants.
  Compiler(std::shared_ptr<const import::Source> source, std::string name,
           const CompileOptions& options, std::unique_ptr<backend::Backend> backend);

  const ModelInfo& info() const { return source_->info(); }
  const std::string& name() const { return name_; }
  const import::GraphConstants& constants() const { return constants_; }
  int threads() const { return threads_; }
  const std::vector<std::string>& notices() const { return notices_; }
  CompileStatistics statistics() const;
  std::string target_name() const { return backend_->target_name(); }
  /// Whether a slice of an input is free, and leaves the rest of that input untouched.
  bool may_view_inputs() const { return capabilities_.reads_in_place && switches_.in_place; }

  /// Whether a plan may serve several shapes.
  bool has_open_sizes() const {
    return capabilities_.binds_sizes && switches_.open_sizes && source_->takes_open_sizes();
  }
  bool may_evaluate_stages() const { return switches_.evaluate_small_stages; }
  bool may_grow_outputs() const { return may_view_inputs() && switches_.grow_in_place; }
  /// By input, as the model declares them.
  const std::vector<OpenAxes>& open_axes() const { return open_axes_; }
  runtime::Arguments arguments_of(std::span<const Tensor> inputs, int64_t spare = 0) const {
    return {inputs, open_axes_, spare, axis_names_};
  }
  /// The model as a generic body, which refers to this compiler.
  const graph::Body& entry() const { return entry_; }
  /// It shares folded constants with the model's other graphs.
  graph::Graph import_graph(const graph::Body& body, const std::vector<graph::Argument>& arguments);
  graph::Graph import_graph(const std::vector<TensorType>& inputs) {
    return import_graph(entry_, graph::arguments_of(inputs));
  }

  runtime::Program compile(graph::Graph model, const Request& request);
  runtime::SharedStage compile(graph::Graph graph) {
    return compile(std::move(graph), {}).only_stage;
  }
  /// The graph after one of `stage_names()`.
  std::string dump(graph::Graph graph, const std::string& form, Goal goal = Goal::one_stage);

private:
  class Tap;

  void run_passes(std::span<const optimize::Pass> passes, graph::Graph& graph, const Tap& tap);

  std::shared_ptr<const import::Source> source_;
  std::string name_;
  runtime::KeySequences key_sequences_;
  Switches switches_;
  Layout layout_;
  int threads_;
  import::GraphConstants constants_;
  graph::Body entry_;
  std::vector<OpenAxes> open_axes_;
  std::vector<std::vector<size_t>> axis_names_;
  std::vector<std::string> notices_;
  graph::FoldCache folds_;
  graph::Capabilities capabilities_;
  mutable std::mutex backend_mutex_;
  std::unique_ptr<backend::Backend> backend_;
};

} // namespace sennit::pipeline
