#include "optimize/loop_invariants.hpp"

#include "graph/body.hpp"
#include "optimize/rewrite.hpp"
#include <algorithm>

namespace sennit::optimize {
namespace {

using graph::Loop;

/// By operand of a loop: whether it is a state that never changes, or a constant capture.
std::vector<bool> find_invariants(const graph::Graph& graph, const graph::Node& node,
                                  const Loop& loop) {
  const graph::Graph& body = *loop.body->graph;
  std::vector<bool> is_invariant(node.operands.size());
  for (size_t i = loop.is_conditional ? 1 : 0; i < loop.states; ++i) {
    is_invariant[Loop::first_state + i] = body.outputs[i] == body.inputs[Loop::first_state + i];
  }
  for (size_t i = loop.first_capture(); i < node.operands.size(); ++i) {
    is_invariant[i] = graph[node.operands[i]].is<graph::Constant>();
  }
  return is_invariant;
}

/// Returns what stands for each result of the old loop.
NodeIds rebuild(graph::Builder& outer, Loop loop, const NodeIds& operands,
                const std::vector<bool>& is_invariant) {
  const graph::Graph& body = *loop.body->graph;
  graph::Builder inner(outer.folder());
  NodeIds arguments(operands.size());
  NodeIds kept_operands;
  // The invariants go last, as captures.
  for (const bool invariants : {false, true}) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (is_invariant[i] != invariants) {
        continue;
      }
      inner.set_name(body[body.inputs[i]].name);
      if (const auto* constant = outer[operands[i]].as<graph::Constant>();
          constant != nullptr && invariants) {
        arguments[i] = inner.constant(*constant);
      } else {
        arguments[i] = inner.input(body[body.inputs[i]].type);
        kept_operands.push_back(operands[i]);
      }
    }
  }
  const auto is_hoisted = [&, states = loop.states](size_t result) {
    return result < states && is_invariant[Loop::first_state + result];
  };
  NodeIds results = splice(inner, body, arguments);
  NodeIds kept_outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!is_hoisted(i)) {
      kept_outputs.push_back(results[i]);
    }
  }
  loop.states -= results.size() - kept_outputs.size();
  loop.body = concrete_body(inner.finish(kept_outputs), *loop.body);
  const NodeIds kept_results = outer.control(std::move(loop), kept_operands);
  for (size_t i = 0, next = 0; i < results.size(); ++i) {
    results[i] = is_hoisted(i) ? operands[Loop::first_state + i] : kept_results[next++];
  }
  return results;
}

} // namespace

std::optional<graph::Graph> hoist_loop_invariants(const graph::Graph& graph,
                                                  graph::Folder& folder) {
  return Rewriter::apply_to_results(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeIds> {
        const graph::Node& node = graph[id];
        const auto* loop = node.as<Loop>();
        if (loop == nullptr || !loop->body->graph) {
          return std::nullopt;
        }
        const std::vector<bool> is_invariant = find_invariants(graph, node, *loop);
        if (std::ranges::count(is_invariant, true) == 0) {
          return std::nullopt;
        }
        const NodeIds operands = rewriter[node.operands];
        return rebuild(rewriter.builder(), *loop, operands, is_invariant);
      });
}

} // namespace sennit::optimize
