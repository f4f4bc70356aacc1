#include "optimize/split_filters.hpp"

#include "base/arithmetic.hpp"
#include "ops/tensors.hpp"
#include "optimize/rewrite.hpp"

namespace sennit::optimize {
namespace {

/// A transform for more taps has too few outputs to pay.
constexpr int64_t most_whole_taps = 7;
constexpr int64_t most_part_taps = 6;
constexpr int64_t most_parts = 4;
/// With less, the transforms and the traffic of the weights outweigh what is saved.
constexpr int64_t least_channels = 64;
constexpr int64_t least_columns = 256;

bool pays(const Graph& graph, const Node& node) {
  const auto* convolution = node.as<graph::Convolution>();
  if (convolution == nullptr) {
    return false;
  }
  const Node& weights = graph[node.operands[graph::Convolution::weights]];
  const graph::WindowAxis& axis = convolution->window[1];
  return convolution->groups == 1 && !convolution->exact_sum && convolution->window[0].taps == 1 &&
         axis.stride == 1 && axis.taps > most_whole_taps &&
         axis.taps <= most_parts * most_part_taps && weights.is<graph::Constant>() &&
         is_float(weights.type.element) &&
         min(weights.type.shape[0], weights.type.shape[1]) >= least_channels &&
         node.type.shape[3].nominal() >= least_columns &&
         graph[node.operands[0]].type.shape[3] > axis.span();
}

/// With the taps [first, first + count) alone.
NodeId convolve_part(graph::Builder& builder, const NodeIds& operands, graph::Window window,
                     int64_t first, int64_t count) {
  graph::WindowAxis& axis = window[1];
  const int64_t before = axis.pad_before - first * axis.dilation;
  const int64_t after = axis.pad_after - (axis.taps - first - count) * axis.dilation;
  axis = {count, 1, axis.dilation, std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)};
  const int64_t skipped = axis.pad_before - before;
  const Size kept = builder.shape(operands[0])[3] - skipped - (axis.pad_after - after);
  return builder.convolution(builder.slice(operands[0], 3, skipped, kept),
                             builder.slice(operands[1], 3, first, count), window);
}

} // namespace

std::optional<Graph> split_filters(const Graph& graph, graph::Folder& folder) {
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        if (!pays(graph, graph[id])) {
          return std::nullopt;
        }
        const NodeIds operands = rewriter[graph[id].operands];
        graph::Builder& builder = rewriter.builder();
        const graph::Window& window = std::get<graph::Convolution>(graph[id].operation).window;
        const int64_t taps = window[1].taps;
        const int64_t each = divide_up(taps, divide_up(taps, most_part_taps));
        NodeId sum = convolve_part(builder, operands, window, 0, each);
        for (int64_t first = each; first < taps; first += each) {
          sum = ops::sum_of(
              builder, sum,
              convolve_part(builder, operands, window, first, std::min(each, taps - first)));
        }
        return sum;
      });
}

} // namespace sennit::optimize
