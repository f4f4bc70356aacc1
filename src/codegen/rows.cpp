#include "codegen/rows.hpp"

#include "kernel/math.hpp"

namespace sennit::codegen {

size_t row_axis(const graph::Node& node) {
  if (const auto* reduce = node.as<graph::Reduce>()) {
    return reduce->axis;
  }
  return node.is<graph::Softmax>() ? node.as<graph::Softmax>()->axis
                                   : node.as<graph::Normalize>()->axis;
}

std::pair<Port, Port> row_ports(const graph::Node& node, const plan::Step& step) {
  Port input = input_port(node, step);
  Port output = output_port(node, step);
  const Storages all = input.storages() + output.storages();
  Axes order = identity_order(input.shape().size());
  std::swap(order[row_axis(node)], order.back());
  transpose(all, order);
  simplify_axes(all, 1);
  return {input, output};
}

const kernel::Function& exp_function() {
  static const kernel::Function function = [] {
    kernel::Builder builder("exp");
    return builder.finish({kernel::exp(builder.parameter({ElementType::f32}))});
  }();
  return function;
}

} // namespace sennit::codegen
