// Rules for data that only a run can test, such as that every index lies within its table.
//
// Kernels cannot fail, and stay within their tensors whatever the data. A check is a few ordinary
// nodes beside them, which find an element that breaks the rule. Whoever runs the graph then
// throws.
#pragma once

#include "graph/builder.hpp"

namespace sennit::graph {

/// A scalar for `Check::offender`: the greatest element of `operands[0]`, which holds integers, at
/// which `is_invalid` holds. That sees each operand as i32, or as i64 if the first does not fit.
NodeId find_offender(Builder& builder, const NodeIds& operands,
                     const Builder::ElementCode& is_invalid);
ElementType offender_element(ElementType checked);

} // namespace sennit::graph
