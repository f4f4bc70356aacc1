// Small compositions of primitives, in which importers and passes write larger operators.
#pragma once

#include "base/lists.hpp"
#include "graph/builder.hpp"
#include "kernel/indices.hpp"

#include <algorithm>

namespace sennit::ops {

using graph::Builder;
using graph::NodeId;
using graph::NodeIds;
using kernel::Expr;
using kernel::Exprs;

ElementType element_of(const Builder& builder, NodeId tensor);
void require_same_element(const Builder& builder, const NodeIds& operands);
/// Returns the shape.
Sizes require_rank(const Builder& builder, NodeId operand, size_t rank, std::string_view name);

/// How many elements the axes [begin, end) span.
Size count_of(const Sizes& shape, size_t begin, size_t end);

/// The elements of a node that follows from constants and open sizes alone, and has no operands.
/// It pins those sizes.
std::optional<Tensor> pinned_value(const Builder& builder, NodeId node);

NodeId filled(Builder& builder, ElementType element, double value, const Sizes& shape = {});
/// 0, 1, 2 ... along the first of `rank` axes, the others having extent 1.
NodeId positions(Builder& builder, Size count, size_t rank = 1,
                 ElementType element = ElementType::i64);

template <typename T>
NodeId list_constant(Builder& builder, ElementType element, const std::vector<T>& values) {
  Tensor tensor(element, {std::ssize(values)});
  std::ranges::copy(values, tensor.values<T>().begin());
  return builder.constant(tensor);
}

// These broadcast, and the operands must have one element type.
NodeId sum_of(Builder& builder, NodeId a, NodeId b);
NodeId difference_of(Builder& builder, NodeId a, NodeId b);
NodeId product_of(Builder& builder, NodeId a, NodeId b);
NodeId quotient_of(Builder& builder, NodeId a, NodeId b);
NodeId chosen(Builder& builder, NodeId condition, NodeId if_true, NodeId if_false);
NodeId scaled(Builder& builder, NodeId input, double factor);
/// Leaves each of the axes with extent 1.
NodeId mean_of(Builder& builder, NodeId input, const Axes& axes);
/// The first or last position of the minimum or maximum, which any NaN is, as i32. `axis` stays,
/// with extent 1.
NodeId find_extreme(Builder& builder, NodeId input, size_t axis, graph::Reducer reducer,
                    bool takes_last);
/// NumPy's matmul for any type of number, though only f32 and narrower floats are fast.
NodeId matrix_product_of(Builder& builder, NodeId a, NodeId b);

/// Inserts an axis of extent 1.
NodeId with_axis(Builder& builder, NodeId input, size_t axis);
/// Puts axes of extent 1 in front.
NodeId with_rank(Builder& builder, NodeId input, size_t rank);
/// One position of an axis, without that axis.
NodeId picked(Builder& builder, NodeId input, size_t axis, Size position);
NodeId moved_axis(Builder& builder, NodeId input, size_t from, size_t to);
/// Along a new axis. There is at least one part.
NodeId stacked(Builder& builder, NodeIds parts, size_t axis);
/// Lays `times` copies end to end along the axis.
NodeId tiled(Builder& builder, NodeId input, size_t axis, Size times);
/// Repeats each element `times` along the axis.
NodeId stretched(Builder& builder, NodeId input, size_t axis, Size times);
/// The axes before `axis` as one, `axis`, and those after it as one.
NodeId around_axis(Builder& builder, NodeId input, size_t axis);

/// An integer as i64, counted from the end of `extent` if it is negative.
Expr from_start(Expr index, Expr extent);
Expr is_within(Expr position, Expr extent);
/// Like NumPy's `take_along_axis`, with some element of the line for an index out of range.
NodeId take_along(Builder& builder, NodeId data, NodeId indices, size_t axis);

} // namespace sennit::ops
