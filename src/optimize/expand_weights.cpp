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

std::optional<Graph> expand_rounding(const Graph& graph, graph::Folder& folder) {
  using graph::CompressedProduct;
  return Rewriter::apply(graph, folder,
                         [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
                           const auto* product = graph[id].as<CompressedProduct>();
                           if (product == nullptr || !product->rounds_input) {
                             return std::nullopt;
                           }
                           graph::Node node = rewriter.translate(graph[id]);
                           NodeId& rows = node.operands[CompressedProduct::rows];
                           rows = round_blocks(rewriter.builder(), rows, product->block);
                           std::get<CompressedProduct>(node.operation).rounds_input = false;
                           return rewriter.builder().add(std::move(node));
                         });
}

} // namespace sennit::optimize
