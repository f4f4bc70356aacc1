#include "optimize/match.hpp"

#include "kernel/text.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

using graph::Node;
using graph::NodeId;

bool stands_still(const Factors& axis) {
  return std::ranges::all_of(axis, [](const Factor& factor) { return factor.stride == 0; });
}

} // namespace

bool computes(const Node& node, size_t operands, const graph::Builder::ElementCode& code) {
  const auto* map = node.as<graph::Map>();
  if (map == nullptr || node.operands.size() != operands) {
    return false;
  }
  kernel::Builder builder("pattern");
  kernel::Exprs elements(operands);
  std::ranges::generate(elements, [&] { return builder.parameter({ElementType::f32}); });
  return kernel::digest(builder.finish({code(elements)})) == kernel::digest(*map->function);
}

bool computes(const Node& node, kernel::Op op) {
  // Passes ask this of every map, and building the pattern is slow.
  const auto* map = node.as<graph::Map>();
  return map != nullptr && map->function->body.blocks[0].instructions[0].op == op &&
         computes(node, 2,
                  [&](const kernel::Exprs& x) { return x[0].builder->apply(op, {x[0], x[1]}); });
}

std::optional<double> uniform_value(const Node& node) {
  const auto* constant = node.as<graph::Constant>();
  if (constant == nullptr || constant->view.offset.is_open() || volume(node.type.shape) == 0 ||
      !std::ranges::all_of(constant->view.axes, stands_still)) {
    return std::nullopt;
  }
  return Scalar::load(node.type.element, constant->storage.data(), constant->view.offset)
      .to_double();
}

std::optional<WithConstant> with_constant(const graph::Graph& graph, const Node& node,
                                          kernel::Op op) {
  if (!computes(node, op)) {
    return std::nullopt;
  }
  const NodeId left = node.operands[0];
  const NodeId right = node.operands[1];
  if (graph[right].is<graph::Constant>()) {
    return WithConstant{left, right};
  }
  const bool commutes = op == kernel::Op::add || op == kernel::Op::multiply;
  return commutes && graph[left].is<graph::Constant>() ? std::optional(WithConstant{right, left})
                                                       : std::nullopt;
}

bool is_per_channel(const Node& node) {
  const auto* constant = node.as<graph::Constant>();
  return constant != nullptr && constant->view.rank() == 4 &&
         stands_still(constant->view.axes[2]) && stands_still(constant->view.axes[3]);
}

bool is_pointwise_convolution(const Node& node) {
  const auto* convolution = node.as<graph::Convolution>();
  return convolution != nullptr && node.type.element == ElementType::f32 &&
         std::ranges::all_of(convolution->window, &graph::WindowAxis::is_pointwise);
}

NodeId beneath_reshapes(const graph::Graph& graph, NodeId id) {
  while (graph[id].is<graph::Reshape>()) {
    id = graph[id].operands[0];
  }
  return id;
}

} // namespace sennit::optimize
