// What the pipeline asks of a back end.
#pragma once

#include "graph/capabilities.hpp"
#include "graph/graph.hpp"
#include "memory/schedule.hpp"
#include "runtime/executable.hpp"
#include "vectorize/options.hpp"

namespace sennit::backend {

/// The optimizations other than graph passes. compile/switches.cpp has their names.
struct Switches {
  bool in_place = true;
  bool winograd = true;
  bool paired_products = true;
  bool cpu_tiles = true;
  bool cooperative_matrices = true;
  bool simplify_blends = true;
  bool decision_diagram = true;
  bool skip_arms = true;
  bool evaluate_small_stages = true;
  bool open_sizes = true;
  bool grow_in_place = true;
  bool compressed_weights = true;

  vectorize::Options vectorizer() const {
    return {.simplify_blends = simplify_blends,
            .decision_diagram = decision_diagram,
            .skip_arms = skip_arms};
  }
};

/// The forms that a stage takes after placement.
enum class Form : std::uint8_t { select, vectorize, kernel, llvm, assembly };

constexpr std::array<std::string_view, 5> enumerators(Form /*tag*/) {
  return {"select", "vectorize", "kernel", "llvm", "assembly"};
}

/// What a back end tells about the kernel that it made for a step.
struct StepSummary {
  std::string kind;
  std::string kernel;
  bool is_copy = false;
  /// For a shader: the selects and the and/or operations that predication added.
  int64_t selects = 0;
  int64_t mask_operations = 0;
};

struct Compilation {
  std::unique_ptr<const runtime::Executable> executable;
  std::vector<StepSummary> steps;
  Size arena_bytes = 0;
  size_t constant_bytes = 0;
};

/// Serves all plans of one model, for one thread at a time.
class Backend {
public:
  virtual ~Backend() = default;

  /// The instruction set or the device that the code is for.
  virtual std::string target_name() const = 0;
  virtual graph::Capabilities capabilities() const = 0;
  /// Tells the user if it cannot compute in that precision.
  virtual std::optional<std::string> notice_for(Precision precision) const = 0;
  virtual CompileStatistics statistics() const = 0;

  /// Selects, generates and compiles the kernels, and binds them to their buffers.
  virtual Compilation compile(const graph::Graph& graph, const memory::Schedule& schedule) = 0;
  virtual std::string dump(const graph::Graph& graph, const memory::Schedule& schedule,
                           Form form) const = 0;
};

} // namespace sennit::backend
