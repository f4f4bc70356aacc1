#include "optimize/separate_pools.hpp"

#include "optimize/rewrite.hpp"

namespace sennit::optimize {
namespace {

/// In taps: storing the first pool's results, and loading them again.
constexpr int64_t second_step_cost = 20;

bool pays(const graph::Window& window) {
  // The first pool also covers the columns that a stride skips.
  return window[0].taps * window[1].taps >
         (window[0].taps + second_step_cost) * window[1].stride + window[1].taps;
}

} // namespace

std::optional<Graph> separate_pools(const Graph& graph, graph::Folder& folder) {
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        const auto* pool = graph[id].as<graph::Pool>();
        if (pool == nullptr || !pays(pool->window)) {
          return std::nullopt;
        }
        const NodeId input = rewriter[graph[id].operands[0]];
        graph::Builder& builder = rewriter.builder();
        return builder.pool(builder.pool(input, {pool->window[0], {}}, pool->reducer),
                            {{}, pool->window[1]}, pool->reducer);
      });
}

} // namespace sennit::optimize
