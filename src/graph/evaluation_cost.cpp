#include "graph/evaluation_cost.hpp"

#include "graph/entropy.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::graph {
namespace {

// In nanoseconds.
constexpr double per_node = 2000;
/// Of a map, which the interpreter applies to hundreds of elements at a time.
constexpr double per_batched_instruction = 1;
constexpr double per_single_instruction = 10;
constexpr double per_copied_element = 0.5;
constexpr double per_picked_element = 8;
constexpr double per_product = 2;
constexpr double per_reduced_element = 30;

double elements_of(const Node& node) {
  return static_cast<double>(element_count(node.type.shape));
}

double length_of(const kernel::Function& function) {
  return static_cast<double>(function.types.size());
}

double shader_cost(const Graph& graph, const Node& node, const Shader& shader) {
  if (node.operands.empty()) {
    // Its result comes from the run, as a random key does.
    return HUGE_VAL;
  }
  // Loops are unknown, so each element of the largest tensor is taken to be visited once.
  double visits = elements_of(node);
  for (const NodeId operand : node.operands) {
    visits = std::max(visits, elements_of(graph[operand]));
  }
  return visits * length_of(*shader.function) * per_single_instruction;
}

double cost_of(const Graph& graph, const Node& node) {
  const double elements = elements_of(node);
  if (const auto* constant = node.as<Constant>()) {
    return constant->view.is_dense() ? 0 : elements * per_picked_element;
  }
  if (node.is<Input, Reshape, Result>()) {
    return 0;
  }
  if (const auto* map = node.as<Map>()) {
    return elements * length_of(*map->function) * per_batched_instruction;
  }
  if (const auto* shader = node.as<Shader>()) {
    return is_entropy(node) ? HUGE_VAL : shader_cost(graph, node, *shader);
  }
  if (node.is<Concat>()) {
    return elements * per_copied_element;
  }
  if (node.is_view() || node.is<Gather>()) {
    return elements * per_picked_element;
  }
  const double read = elements_of(graph[node.operands[0]]);
  if (node.is<Convolution, MatrixProduct>()) {
    const Node& weights = graph[node.operands[1]];
    const double terms = node.is<Convolution>()
                             ? elements_of(weights) / static_cast<double>(weights.type.shape[0])
                             : static_cast<double>(graph[node.operands[0]].type.shape.back());
    return elements * terms * per_product + (read + elements_of(weights)) * per_picked_element;
  }
  if (node.is<Reduce, Softmax, Normalize>()) {
    return read * per_reduced_element;
  }
  // Windows and taps make the work of the others unclear, and none is likely in a small graph.
  return HUGE_VAL;
}

} // namespace

double estimate_evaluation_ms(const Graph& graph) {
  constexpr double nanoseconds_per_millisecond = 1e6;
  double total = 0;
  for (const Node& node : graph.nodes) {
    total += cost_of(graph, node) + (node.is<Input, Constant>() ? 0 : per_node);
  }
  return total / nanoseconds_per_millisecond;
}

} // namespace sennit::graph
