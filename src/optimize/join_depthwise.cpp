#include "optimize/join_depthwise.hpp"

#include "optimize/rewrite.hpp"

#include <algorithm>
#include <utility>

namespace sennit::optimize {
namespace {

using graph::Convolution;

/// The sums at the rim of each task are computed twice, which longer ones would not repay.
constexpr int64_t most_inputs = 192;
/// Fewer would leave vectors of channels partly empty.
constexpr int64_t least_channels = 16;
/// Larger windows have wide rims, and kernels of their own.
constexpr int64_t widest_span = 7;

/// Null unless it is one of f32, with constant weights and no prologue.
const Convolution* as_plain_convolution(const Graph& graph, const Node& node) {
  const auto* convolution = node.as<Convolution>();
  if (convolution == nullptr || node.prologue) {
    return nullptr;
  }
  const Node& weights = graph[node.operands[Convolution::weights]];
  return graph[node.operands[Convolution::input]].type.element == ElementType::f32 &&
                 weights.is<graph::Constant>() && !weights.has_open_sizes()
             ? convolution
             : nullptr;
}

bool can_join(const Graph& graph, const Readers& readers, const Node& second) {
  const Convolution* depthwise = as_plain_convolution(graph, second);
  if (depthwise == nullptr) {
    return false;
  }
  const NodeId between = second.operands[Convolution::input];
  const Node& first = graph[between];
  const Convolution* pointwise = as_plain_convolution(graph, first);
  if (pointwise == nullptr || !readers.is_private(between) ||
      std::ranges::count(second.all_operands(), between) != 1) {
    return false;
  }
  const Shape weights = graph[first.operands[Convolution::weights]].type.shape;
  return pointwise->groups == 1 &&
         std::ranges::all_of(pointwise->window, &graph::WindowAxis::is_pointwise) &&
         weights[1] <= std::min(weights[0], most_inputs) && weights[0] >= least_channels &&
         depthwise->groups == weights[0] && second.type.shape[1] == weights[0] &&
         std::ranges::all_of(depthwise->window, [](const graph::WindowAxis& axis) {
           return axis.always_sees_input() && axis.span() <= widest_span &&
                  axis.stride <= axis.span();
         });
}

} // namespace

std::optional<Graph> join_depthwise(const Graph& graph, graph::Folder& folder) {
  const Readers readers(graph);
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        if (!can_join(graph, readers, graph[id])) {
          return std::nullopt;
        }
        Node node = rewriter.translate(graph[graph[id].operands[Convolution::input]]);
        const Node second = rewriter.translate(graph[id]);
        node.operation = graph::SeparableConvolution{second.as<Convolution>()->window};
        node.operands.push_back(second.operands[Convolution::weights]);
        node.type = second.type;
        node.prologue = std::exchange(node.epilogue, second.epilogue);
        note_fused(node, second);
        return rewriter.builder().add(std::move(node));
      });
}

} // namespace sennit::optimize
