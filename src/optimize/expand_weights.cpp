#include "optimize/expand_weights.hpp"

#include "graph/compressed.hpp"
#include "optimize/rewrite.hpp"

namespace sennit::optimize {

std::optional<Graph> expand_weights(const Graph& graph, graph::Folder& folder) {
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        const auto* product = graph[id].as<graph::CompressedProduct>();
        if (product == nullptr) {
          return std::nullopt;
        }
        return spell_out(rewriter.builder(), *product, rewriter[graph[id].operands]);
      });
}

} // namespace sennit::optimize
