#include "optimize/attention.hpp"

#include "optimize/chain.hpp"
#include "optimize/match.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

using graph::Builder;
using graph::MatrixProduct;

/// Swaps the last two of `rank` axes.
Axes matrix_transposition(size_t rank) {
  Axes order = identity_order(rank);
  std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

bool have_equal_matrices(const Sizes& a, const Sizes& b) {
  return a.size() >= 2 && b.size() >= 2 && std::equal(a.end() - 2, a.end(), b.end() - 2);
}

struct Match {
  NodeId scores = 0;
  NodeId softmax = 0;
  NodeId values = 0;
  /// Whether the second product is transpose(values) x transpose(probabilities).
  bool is_transposed = false;
};

class Matcher {
public:
  explicit Matcher(const Graph& graph) : graph_(graph), readers_(graph) {}

  std::optional<Match> match(NodeId id) const {
    const Node& product = graph_[id];
    if (!is_plain_product(product)) {
      return std::nullopt;
    }
    if (const auto found = match_softmax(product, product.operands[MatrixProduct::left],
                                         product.operands[MatrixProduct::right], false)) {
      return found;
    }
    const NodeId right = beneath_reshapes(graph_, product.operands[MatrixProduct::right]);
    const auto* transpose = graph_[right].as<graph::Transpose>();
    if (transpose == nullptr || !regroups(product.operands[MatrixProduct::right], right) ||
        transpose->permutation != matrix_transposition(transpose->permutation.size())) {
      return std::nullopt;
    }
    return match_softmax(product, graph_[right].operands[0], product.operands[MatrixProduct::left],
                         true);
  }

private:
  bool is_plain_product(const Node& node) const {
    const auto is_f32 = [&](NodeId id) { return graph_[id].type.element == ElementType::f32; };
    return node.is<graph::MatrixProduct>() && !node.prologue &&
           std::ranges::all_of(node.operands, is_f32);
  }

  /// Whether it has none, or one of f32 whose other operands are single constants.
  bool has_unary_epilogue(const Node& softmax) const {
    return softmax.type.element == ElementType::f32 &&
           std::ranges::all_of(softmax.epilogue.operands,
                               [&](NodeId id) { return uniform_value(graph_[id]).has_value(); });
  }

  /// Whether `view`, which is `source` or a reshape of it, has its matrices and is its only use.
  bool regroups(NodeId view, NodeId source) const {
    return have_equal_matrices(graph_[view].type.shape, graph_[source].type.shape) &&
           is_private(readers_, chain_under(graph_, view));
  }

  std::optional<Match> match_softmax(const Node& product, NodeId probabilities, NodeId values,
                                     bool is_transposed) const {
    const NodeId softmax = beneath_reshapes(graph_, probabilities);
    const Node& node = graph_[softmax];
    const auto* operation = node.as<graph::Softmax>();
    if (operation == nullptr || operation->axis + 1 != node.type.shape.size() || node.prologue ||
        !has_unary_epilogue(node) || !regroups(probabilities, softmax) ||
        std::ranges::count(product.all_operands(), product.operands[is_transposed ? 1 : 0]) != 1) {
      return std::nullopt;
    }
    const NodeId scores = beneath_reshapes(graph_, node.operands[0]);
    if (!is_plain_product(graph_[scores]) || !regroups(node.operands[0], scores)) {
      return std::nullopt;
    }
    return Match{scores, softmax, values, is_transposed};
  }

  const Graph& graph_;
  Readers readers_;
};

/// Such an epilogue with its constants as part of the code.
kernel::SharedFunction as_unary(const Graph& graph, const graph::FusedMap& epilogue) {
  if (!epilogue) {
    return nullptr;
  }
  kernel::Builder code(epilogue.function->name);
  kernel::Exprs arguments{code.parameter({ElementType::f32})};
  for (const NodeId id : epilogue.operands) {
    const auto& [storage, view, identity] = *graph[id].as<graph::Constant>();
    arguments.push_back(
        code.constant(Scalar::load(storage.element(), storage.data(), view.offset)));
  }
  return std::make_shared<kernel::Function>(
      code.finish(code.inline_call(*epilogue.function, arguments)));
}

/// The attention has the leading axes of the scores, and the others are brought to those.
NodeId build_attention(Rewriter& rewriter, const Graph& graph, NodeId id, const Match& match) {
  Builder& builder = rewriter.builder();
  const Node scores = rewriter.translate(graph[match.scores]);
  const Node product = rewriter.translate(graph[id]);
  const size_t rank = product.type.shape.size();
  const Axes order = match.is_transposed ? matrix_transposition(rank) : identity_order(rank);
  const auto regrouped = [&](const Sizes& matrices) {
    Sizes shape = scores.type.shape;
    std::copy(matrices.end() - 2, matrices.end(), shape.end() - 2);
    return shape;
  };
  const auto aligned = [&](NodeId tensor) {
    const NodeId upright = builder.transpose(tensor, order);
    return builder.reshape(upright, regrouped(builder.shape(upright)));
  };

  const Sizes result = permuted(product.type.shape, order);
  Node node{graph::Attention{as_unary(graph, graph[match.softmax].epilogue)},
            {scores.operands[MatrixProduct::left], scores.operands[MatrixProduct::right],
             aligned(rewriter[match.values])},
            {product.type.element, regrouped(result)},
            scores.name,
            scores.epilogue,
            product.epilogue,
            scores.fused};
  std::ranges::transform(node.epilogue.operands, node.epilogue.operands.begin(), aligned);
  note_fused(node, graph[match.softmax]);
  note_fused(node, product);
  return builder.transpose(builder.reshape(builder.add(std::move(node)), result), order);
}

} // namespace

std::optional<Graph> recognize_attention(const Graph& graph, graph::Folder& folder) {
  const Matcher matcher(graph);
  return Rewriter::apply(graph, folder, [&](Rewriter& rewriter, NodeId id) {
    const std::optional<Match> match = matcher.match(id);
    return match ? std::optional(build_attention(rewriter, graph, id, *match)) : std::nullopt;
  });
}

} // namespace sennit::optimize
