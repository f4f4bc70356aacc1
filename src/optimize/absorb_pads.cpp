#include "optimize/absorb_pads.hpp"

#include "base/limits.hpp"
#include "optimize/match.hpp"
#include "optimize/rewrite.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

/// If `node` is one tensor between zeros on a spatial axis, adds those to the window's pads and
/// returns the tensor. For integers, zero is the zero point.
std::optional<NodeId> strip_zeros(const graph::Graph& graph, const Node& node,
                                  graph::Convolution& convolution) {
  graph::Window& window = convolution.window;
  const auto* concat = node.as<graph::Concat>();
  if (concat == nullptr || concat->axis < 2) {
    return std::nullopt;
  }
  graph::WindowAxis axis = window[concat->axis - 2];
  std::optional<NodeId> inner;
  for (const NodeId operand : node.operands) {
    if (!graph[operand].type.shape[concat->axis].is_open() &&
        uniform_value(graph[operand]) == static_cast<double>(convolution.input_zero_point)) {
      (inner ? axis.pad_after : axis.pad_before) += graph[operand].type.shape[concat->axis];
    } else if (inner) {
      return std::nullopt;
    } else {
      inner = operand;
    }
  }
  if (!inner || std::max(axis.pad_before, axis.pad_after) > limits::window_reach.most) {
    return std::nullopt;
  }
  window[concat->axis - 2] = axis;
  return inner;
}

} // namespace

std::optional<graph::Graph> absorb_pads(const graph::Graph& graph, graph::Folder& folder) {
  return Rewriter::apply(graph, folder,
                         [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
                           if (!graph[id].is<graph::Convolution>() ||
                               !graph[graph[id].operands[0]].is<graph::Concat>()) {
                             return std::nullopt;
                           }
                           Node node = graph[id];
                           auto& convolution = std::get<graph::Convolution>(node.operation);
                           while (const std::optional<NodeId> inner =
                                      strip_zeros(graph, graph[node.operands[0]], convolution)) {
                             node.operands[0] = *inner;
                           }
                           if (node.operands == graph[id].operands) {
                             return std::nullopt;
                           }
                           return rewriter.builder().add(rewriter.translate(node));
                         });
}

} // namespace sennit::optimize
