// Reductions, softmax and normalization in the one form that their kernels take.
#pragma once

#include "backend/common/port.hpp"
#include "kernel/builder.hpp"

#include <functional>

namespace sennit::backend {

size_t row_axis(const graph::Node& node);

/// The input and the output, with the rows along their last axis and the others simplified.
std::pair<Port, Port> row_ports(const graph::Node& node, const memory::Step& step);

/// What becomes of one element of a row.
using Term = std::function<kernel::Expr(kernel::Expr)>;

/// A back end's loops over one row of f32, in which softmax and normalization are written.
class RowLoops {
public:
  virtual ~RowLoops() = default;

  /// It may lose a NaN.
  virtual kernel::Expr largest() = 0;
  virtual kernel::Expr sum(const Term& term) = 0;
  /// Replaces each element by its term, and gives the sum of those.
  virtual kernel::Expr replace_and_sum(const Term& term) = 0;
  virtual void store(const Term& term) = 0;
  /// As f32.
  virtual kernel::Expr length() = 0;
  /// Applies an element function.
  virtual kernel::Expr call(const kernel::Function& function, kernel::Expr x) = 0;
};

void emit_softmax(RowLoops& row);
void emit_normalize(RowLoops& row, float epsilon);

} // namespace sennit::backend
