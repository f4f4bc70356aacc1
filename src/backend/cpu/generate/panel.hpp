// Lays out, while the kernel runs, one panel of an operand that could not be packed beforehand.
#pragma once

#include "backend/cpu/generate/access.hpp"

namespace sennit::cpu {

/// An operand with an axis of outputs and an axis of steps of the reduction.
class PanelSource {
public:
  /// Gives the coordinates of an output and a step.
  using Locate = std::function<Exprs(Expr output, Expr step)>;

  /// `step_axis` is given if the steps are plainly the coordinates on one axis.
  PanelSource(Writer& writer, const memory::Storage& storage, size_t output_axis,
              std::optional<size_t> step_axis);

  /// Writes [word of the reduction][output], in rows of `width`, from `index` on: f32, or pairs of
  /// bf16 into a buffer of u32. The rows are rounded up to
  /// a multiple of the vector length. `aligned` says that the outputs begin at such a multiple.
  void stage(const Range& outputs, bool aligned, Expr steps, const Locate& locate, Expr buffer,
             Expr index, int64_t width) const;

private:
  Writer& w_;
  /// Whether it lies along the reduction, as attention's keys do.
  bool is_transposed_;
  Access access_;
};

} // namespace sennit::cpu
