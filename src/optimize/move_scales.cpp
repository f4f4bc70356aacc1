#include "optimize/move_scales.hpp"

#include "optimize/chain.hpp"
#include "optimize/match.hpp"

#include <cmath>

namespace sennit::optimize {
namespace {

using graph::MatrixProduct;

/// A factor further from 1 may be what keeps the sums within the range of f32.
constexpr double largest_factor = 0x1p12;

struct Scaled {
  NodeId input = 0;
  double factor = 1;
};

std::optional<Scaled> as_scaled(const graph::Graph& graph, const Node& node) {
  const std::optional<WithConstant> product = with_constant(graph, node, kernel::Op::multiply);
  const std::optional<WithConstant> operands =
      product ? product : with_constant(graph, node, kernel::Op::divide);
  if (!operands) {
    return std::nullopt;
  }
  const double value = uniform_value(graph[operands->constant]).value_or(0);
  if (std::abs(value) >= 1 / largest_factor && std::abs(value) <= largest_factor) {
    return Scaled{operands->variable, product ? value : 1 / value};
  }
  return std::nullopt;
}

} // namespace

std::optional<graph::Graph> move_scales(const graph::Graph& graph, graph::Folder& folder) {
  const Readers readers(graph);
  const auto can_fuse = [&](NodeId input) {
    const Chain chain = chain_under(graph, input);
    return graph[chain.base].can_absorb_maps() && is_private(readers, chain);
  };
  const auto movable_scale = [&](NodeId operand) {
    const Chain chain = chain_under(graph, operand);
    const std::optional<Scaled> scaled = as_scaled(graph, graph[chain.base]);
    return scaled && is_private(readers, chain) && !can_fuse(scaled->input) ? scaled : std::nullopt;
  };
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        if (!graph[id].is<graph::MatrixProduct>() ||
            (!movable_scale(graph[id].operands[MatrixProduct::left]) &&
             !movable_scale(graph[id].operands[MatrixProduct::right]))) {
          return std::nullopt;
        }
        graph::Builder& builder = rewriter.builder();
        Node product = graph[id];
        double factor = 1;
        for (NodeId& operand : product.operands) {
          const std::optional<Scaled> scaled = movable_scale(operand);
          operand = rewriter[operand];
          if (scaled) {
            operand = redo(builder, chain_under(builder, operand), rewriter[scaled->input]);
            factor *= scaled->factor;
          }
        }
        const NodeId result = builder.add(std::move(product));
        return factor == 1 ? result : builder.map("scale", {result}, [&](const kernel::Exprs& x) {
          return x[0] * factor;
        });
      });
}

} // namespace sennit::optimize
