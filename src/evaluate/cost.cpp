#include "evaluate/cost.hpp"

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

/// By primitive.
struct Cost {
  const Graph& graph;
  const Node& node;
  double elements = elements_of(node);

  const Node& operand(size_t position) const { return graph[node.operands[position]]; }

  double product(double terms) const {
    return elements * terms * per_product +
           (elements_of(operand(0)) + elements_of(operand(1))) * per_picked_element;
  }

  double operator()(const Constant& constant) const {
    return constant.view.is_dense() ? 0 : elements * per_picked_element;
  }
  double operator()(const OneOf<Input, Reshape, Result> auto&) const { return 0; }
  double operator()(const Map& map) const {
    return elements * length_of(*map.function) * per_batched_instruction;
  }
  double operator()(const Concat&) const { return elements * per_copied_element; }
  double operator()(const OneOf<SizeList, Iota, Transpose, Slice, Broadcast, Gather> auto&) const {
    return elements * per_picked_element;
  }
  double operator()(const OneOf<Reduce, Softmax, Normalize, PartialSort> auto&) const {
    return elements_of(operand(0)) * per_reduced_element;
  }

  double operator()(const Convolution&) const {
    const Node& weights = operand(Convolution::weights);
    return product(elements_of(weights) / static_cast<double>(weights.type.shape[0]));
  }

  double operator()(const MatrixProduct&) const {
    return product(static_cast<double>(operand(MatrixProduct::left).type.shape.back()));
  }

  /// Its loops are unknown, so each element of the largest tensor is taken to be visited once.
  double operator()(const Shader& shader) const {
    double visits = node.operands.empty() ? HUGE_VAL : elements;
    for (const NodeId id : node.operands) {
      visits = std::max(visits, elements_of(graph[id]));
    }
    return visits * length_of(*shader.function) * per_single_instruction;
  }

  /// The evaluator has no entropy, and the work of the others is unclear.
  double operator()(const OneOf<Entropy, SeparableConvolution, CompressedProduct, Attention, Pool,
                                Resize, If, Loop, Call, Host> auto&) const {
    return HUGE_VAL;
  }
};

} // namespace

double estimate_evaluation_ms(const Graph& graph) {
  constexpr double nanoseconds_per_millisecond = 1e6;
  double total = 0;
  for (const Node& node : graph.nodes) {
    total +=
        std::visit(Cost{graph, node}, node.operation) + (node.is<Input, Constant>() ? 0 : per_node);
  }
  return total / nanoseconds_per_millisecond;
}

} // namespace sennit::graph
