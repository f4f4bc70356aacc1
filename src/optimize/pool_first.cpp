#include "optimize/pool_first.hpp"

#include "optimize/match.hpp"
#include "optimize/rewrite.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

/// The pool may now have more channels to sum, which only a much smaller convolution repays.
constexpr int64_t least_shrinkage = 2;

bool is_shrinking_sum(const graph::Graph& graph, const Node& node) {
  const auto* pool = node.as<graph::Pool>();
  return pool != nullptr && pool->reducer == graph::Reducer::sum &&
         std::ranges::none_of(pool->window, &graph::WindowAxis::is_padded) &&
         volume(node.type.shape).nominal() <=
             volume(graph[node.operands[0]].type.shape).nominal() / least_shrinkage;
}

NodeId add_pooled_bias(graph::Builder& builder, NodeId sums, NodeId bias,
                       const graph::Window& window) {
  const NodeId one_pixel = builder.slice(builder.slice(bias, 2, 0, 1), 3, 0, 1);
  const NodeId total = builder.map("scale", {one_pixel}, [&](const kernel::Exprs& x) {
    return x[0] * (window[0].taps * window[1].taps);
  });
  return builder.map("add", {sums, total}, [](const kernel::Exprs& x) { return x[0] + x[1]; });
}

} // namespace

std::optional<graph::Graph> pool_first(const graph::Graph& graph, graph::Folder& folder) {
  const Readers readers(graph);
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        if (!is_shrinking_sum(graph, graph[id])) {
          return std::nullopt;
        }
        const NodeId pooled = graph[id].operands[0];
        const std::optional<WithConstant> bias =
            with_constant(graph, graph[pooled], kernel::Op::add);
        const NodeId source = bias ? bias->variable : pooled;
        if (!is_pointwise_convolution(graph[source]) || !readers.is_private(source) ||
            !readers.is_private(pooled) || (bias && !is_per_channel(graph[bias->constant]))) {
          return std::nullopt;
        }
        graph::Builder& builder = rewriter.builder();
        const graph::Window& window = graph[id].as<graph::Pool>()->window;
        Node convolution = rewriter.translate(graph[source]);
        convolution.operands[0] =
            builder.pool(convolution.operands[0], window, graph::Reducer::sum);
        convolution.type = graph[id].type;
        const NodeId sums = builder.add(std::move(convolution));
        return bias ? add_pooled_bias(builder, sums, rewriter[bias->constant], window) : sums;
      });
}

} // namespace sennit::optimize
