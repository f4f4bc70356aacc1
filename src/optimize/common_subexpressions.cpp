#include "optimize/common_subexpressions.hpp"

#include "optimize/rewrite.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace sennit::optimize {
namespace {

/// Value numbering: each node gets the first node that has its value. Hashing functions and
/// constants is slow, so it is left until two nodes have the same primitive and the same variable
/// operands.
class ValueNumbers {
public:
  explicit ValueNumbers(const graph::Graph& graph) : graph_(graph) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      const graph::Family family = graph[id].family();
      const bool is_pure = family != graph::Family::source && family != graph::Family::shader &&
                           family != graph::Family::control;
      numbers_.push_back(is_pure ? find(id) : id);
    }
  }

  NodeId operator[](NodeId id) const { return numbers_[id]; }

private:
  NodeId find(NodeId id) {
    NodeIds variables;
    for (const NodeId operand : graph_[id].all_operands()) {
      if (!graph_[operand].is<graph::Constant>()) {
        variables.push_back(numbers_[operand]);
      }
    }
    const auto [first, is_new] =
        unhashed_.try_emplace({graph_[id].operation.index(), variables}, id);
    if (is_new) {
      return id;
    }
    if (const std::optional<NodeId> earlier = std::exchange(first->second, std::nullopt)) {
      by_digest_.emplace(digest(graph_[*earlier]), *earlier);
    }
    return by_digest_.emplace(digest(graph_[id]), id).first->second;
  }

  Digest digest(const Node& node) const {
    Hasher hasher;
    hasher(node.operation, node.type, node.prologue.function, node.epilogue.function,
           node.operands.size());
    for (const NodeId operand : node.all_operands()) {
      const auto* constant = graph_[operand].as<graph::Constant>();
      hasher(constant != nullptr ? constant->key() : Digest{0, numbers_[operand]});
    }
    return hasher.digest();
  }

  const graph::Graph& graph_;
  NodeIds numbers_;
  std::map<std::pair<size_t, NodeIds>, std::optional<NodeId>> unhashed_;
  std::map<Digest, NodeId> by_digest_;
};

bool is_worth_sharing(const graph::Graph& graph, const Node& node) {
  if (!node.is<graph::Map>()) {
    return node.is_computed();
  }
  return std::ranges::any_of(node.operands, [&](NodeId id) {
    return !graph[id].is<graph::Constant>() &&
           size_of(graph[id].type.element) >= size_of(node.type.element);
  });
}

} // namespace

std::optional<graph::Graph> eliminate_common_subexpressions(const graph::Graph& graph,
                                                            graph::Folder& folder) {
  const ValueNumbers numbers(graph);
  return Rewriter::apply(graph, folder,
                         [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
                           if (numbers[id] == id || !is_worth_sharing(graph, graph[id])) {
                             return std::nullopt;
                           }
                           return rewriter[numbers[id]];
                         });
}

} // namespace sennit::optimize
