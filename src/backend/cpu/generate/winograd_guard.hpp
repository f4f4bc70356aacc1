// Decides at run time whether Winograd's method is accurate enough for one patch.
//
// Each output may err by 1e-3 of the sum of |x| |w| over its own window, while the method's errors
// follow the L2 norm of the whole patch. So a patch passes if that norm, times the transforms'
// error growth, is small beside the L1 norm of its weakest window. An outlier, a NaN, or a window
// of zeros beside other values fails it, and the kernel then takes plain sums.
#pragma once

#include "backend/cpu/generate/writer.hpp"
#include "backend/cpu/select/winograd.hpp"

namespace sennit::cpu {

class WinogradGuard {
public:
  WinogradGuard(Writer& writer, const Problem& problem, const WinogradChoice& choice);

  // The input transform sees a patch column by column, a block of channels at a time. For each row
  // of the column it carries a vector of magnitudes, whose lanes stand for different channels.
  Exprs no_magnitudes() const;
  Exprs add_magnitudes(Exprs magnitudes, const Exprs& inputs, Expr channel) const;
  void finish_column(const Exprs& magnitudes, Expr column, Expr first_channel) const;

  /// Once the whole patch has been seen. It has that many rows and columns of outputs.
  Expr is_accurate(Expr rows, Expr columns) const;

private:
  Expr slot(Operand row, Operand column) const;
  /// The sum of `count` neighbouring slots.
  Expr load_row(Operand row, Expr first_column, int64_t count) const;

  Writer& w_;
  const Problem& problem_;
  const WinogradChoice& choice_;
  /// The least ratio of the two norms that passes, and the channels' scales.
  Expr limits_;
  /// For each column of inputs, a vector for each row of outputs: the magnitudes under its taps.
  /// One more row holds the sums of squares.
  Expr sums_;
};

} // namespace sennit::cpu
