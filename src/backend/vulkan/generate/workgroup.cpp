#include "backend/vulkan/generate/workgroup.hpp"

namespace sennit::vulkan {
namespace {

using graph::Reducer;
using kernel::Op;

Expr reduce_subgroup(Writer& writer, Reducer reducer, Expr value) {
  if (reducer == Reducer::sum) {
    return writer.subgroup_reduce(Op::add, value);
  }
  const Expr extreme =
      writer.subgroup_reduce(reducer == Reducer::minimum ? Op::minimum : Op::maximum, value);
  if (!is_float(value.type().element)) {
    return extreme;
  }
  // That passes over NaNs, and a sum does not.
  const Expr nan_or_zero = writer.subgroup_reduce(Op::add, select(equal(value, value), 0, value));
  return select(equal(nan_or_zero, nan_or_zero), extreme, nan_or_zero);
}

/// The size of subgroups may differ from shader to shader, so their number is read as it runs.
Expr reduce_by_subgroups(Writer& writer, Expr shared, Reducer reducer, Expr value) {
  const Expr partial = reduce_subgroup(writer, reducer, value);
  writer.if_then(equal(writer.coordinate(Coordinate::subgroup_lane), 0),
                 [&] { writer.write(shared, writer.coordinate(Coordinate::subgroup), partial); });
  writer.barrier();
  const Exprs first{writer.read(shared, writer.number(0))};
  return writer.fold(1, writer.coordinate(Coordinate::subgroups), 1, first,
                     [&](Expr subgroup, const Exprs& so_far) {
                       return Exprs{combine(reducer, so_far[0], writer.read(shared, subgroup))};
                     })[0];
}

Expr reduce_by_halves(Writer& writer, Expr shared, int64_t count, Reducer reducer, Expr value) {
  const Expr self = writer.coordinate(Coordinate::invocation);
  writer.write(shared, self, value);
  writer.barrier();
  for (int64_t half = count / 2; half > 0; half /= 2) {
    writer.if_then(self < half, [&] {
      const Expr own = writer.read(shared, self);
      writer.write(shared, self, combine(reducer, own, writer.read(shared, self + half)));
    });
    writer.barrier();
  }
  return writer.read(shared, writer.number(0));
}

} // namespace

Expr reduce_workgroup(Writer& writer, int64_t group_size, Reducer reducer, Expr value) {
  const ElementType element = value.type().element;
  const Expr shared = writer.share(element, group_size);
  // Subgroup operations on other widths are a feature of their own.
  const bool by_subgroups = writer.target().has_subgroup_arithmetic && size_of(element) == 4 &&
                            reducer != Reducer::product;
  return by_subgroups ? reduce_by_subgroups(writer, shared, reducer, value)
                      : reduce_by_halves(writer, shared, group_size, reducer, value);
}

} // namespace sennit::vulkan
