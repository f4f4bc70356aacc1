// A routine, planned for one set of inputs as far as its first cut.
#pragma once

#include "compile/compiler.hpp"

namespace sennit::api {

using import::Routine;
using import::Tensors;

/// What happens after a stage that is not the last. Its tensors are numbered in a row: the stage's
/// inputs, its outputs, and `constants`. The cut has those numbers in place of nodes.
struct Handover {
  import::Cut cut;
  Tensors constants;
  /// Whether the sizes of what follows are likely to differ on every run.
  bool sizes_vary = false;
};

struct LoweredStage {
  /// Its outputs are the routine's, or else those that the handover needs and that are new.
  graph::Graph graph;
  std::optional<Handover> handover;
};

/// `values` are the inputs themselves, and may be left out if none is deciding.
LoweredStage lower_stage(Compiler& compiler, const Routine& routine,
                         const std::vector<TensorType>& inputs, std::span<const Tensor> values);

/// Immutable, so threads may share it.
struct Stage {
  /// Without an executable, the evaluator runs `plain`.
  Compiled compiled;
  graph::Graph plain;
  std::optional<Handover> handover;
};

/// Which stages get machine code.
enum class Effort : std::uint8_t {
  every_stage,
  /// Not those that only pass tensors on.
  computing_stages,
  /// Nor those that the evaluator finishes in the time that planning would take. Their sizes may
  /// never come again, and the smallest, such as 0 and 1, would each need kernels of their own.
  large_stages,
};

Stage plan_stage(Compiler& compiler, LoweredStage lowered, Effort effort);

std::vector<TensorType> types_of(std::span<const Tensor> tensors);

} // namespace sennit::api
