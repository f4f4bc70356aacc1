// The lowest value of an offender's type stands for none, so an element of that value is reported
// as one more.
#include "graph/checks.hpp"

#include "base/error.hpp"

namespace sennit::graph {

ElementType offender_element(ElementType checked) {
  return size_of(checked) < 4 || checked == ElementType::i32 ? ElementType::i32 : ElementType::i64;
}

NodeId find_offender(Builder& builder, const NodeIds& operands,
                     const Builder::ElementCode& is_invalid) {
  const ElementType element = offender_element(builder[operands[0]].type.element);
  const int64_t none = lowest(element).to_integer();
  const NodeId candidates = builder.map("check", operands, [&](kernel::Exprs elements) {
    for (kernel::Expr& each : elements) {
      each = convert(each, element);
    }
    return select(is_invalid(elements), maximum(elements[0], none + 1), none);
  });
  const Axes all = identity_order(builder.shape(candidates).size());
  return builder.reshape(builder.reduce(candidates, all, Reducer::maximum), {});
}

} // namespace sennit::graph
