// What the pipeline asks of a back end.
#pragma once

#include "backend/step_summary.hpp"
#include "graph/graph.hpp"
#include "memory/schedule.hpp"
#include "vectorize/options.hpp"

#include <sennit/sennit.hpp>

namespace sennit::api {

/// The working memory for runs of one executable, to be used by one thread at a time.
class Runner {
public:
  virtual ~Runner() = default;

  // As in `Execution`, for tensors that have been validated.
  virtual void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) = 0;
  virtual std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                        std::span<const Tensor> outputs) = 0;
  virtual void poison() = 0;
};

/// A plan's code and constants. Threads may share it.
class Executable {
public:
  virtual ~Executable() = default;

  /// The executable must outlive the runner. Without `arena`, the runner allocates one.
  virtual std::unique_ptr<Runner> make_runner(std::byte* arena = nullptr) const = 0;
  /// Whether `make_runner` can use an arena in the host's memory.
  virtual bool takes_arena() const { return false; }
};

struct Compilation {
  std::unique_ptr<const Executable> executable;
  std::vector<plan::StepSummary> steps;
  size_t arena_bytes = 0;
  size_t constant_bytes = 0;
  /// The part of those that is there for this shape alone, as far as the back end knows.
  size_t own_constant_bytes = 0;
};

/// Serves all plans of one model, for one thread at a time.
class Backend {
public:
  virtual ~Backend() = default;

  /// The instruction set or the device that the code is for.
  virtual std::string target_name() const = 0;
  /// Where it departs from the options.
  virtual std::vector<std::string> notices() const = 0;
  virtual CompileStatistics statistics() const = 0;
  /// The graph passes that make nodes for which it has no kernel.
  virtual std::set<std::string> skipped_passes() const { return {}; }
  /// The type in which feature maps of f32 are to be kept.
  virtual ElementType feature_element() const = 0;
  /// Whether a run touches only those elements of its inputs that the graph reads.
  virtual bool reads_in_place() const { return false; }

  virtual Compilation compile(const graph::Graph& graph, const plan::Schedule& schedule) = 0;
  /// For those of `stage_names()` that follow placement.
  virtual std::string dump(const graph::Graph& graph, const plan::Schedule& schedule,
                           const std::string& stage) const = 0;
};

vectorize::Options vectorizer_options(const CompileOptions& options);

/// The one for `options.device`.
std::unique_ptr<Backend> make_backend(const CompileOptions& options);

} // namespace sennit::api
