// Builds graphs: infers types, refuses operands that do not fit, and folds constants on the way, so
// that an importer can read the results of shape arithmetic at once.
#pragma once

#include "graph/graph.hpp"
#include "kernel/builder.hpp"

#include <functional>
#include <map>
#include <mutex>

namespace sennit::graph {

/// Computes constants for a builder. evaluate/fold.hpp has the implementations.
class Folder {
public:
  virtual ~Folder() = default;

  /// The value of `node`, whose operands are all constants of `graph`. Nothing if it depends on
  /// open sizes.
  virtual std::optional<Constant> fold(const Graph& graph, const Node& node) = 0;
};

/// The shape that `a` and `b` broadcast to under NumPy's rules.
Sizes broadcast_shapes(const Sizes& a, const Sizes& b);

/// Operands that do not fit throw an invalid-input error with their types; element types that an
/// operator lacks throw an unsupported one. Operators on f16 or bf16 get conversions around them,
/// and compute in f32. Views that change nothing return their operand.
class Builder {
public:
  explicit Builder(Folder& folder) : folder_(&folder) {}

  Folder& folder() const { return *folder_; }

  /// Names the nodes that are added from now on.
  void set_name(std::string name) { name_ = std::move(name); }
  void add_check(Check check) { graph_.checks.push_back(std::move(check)); }
  /// For a graph whose nodes were added as `counterparts`: adds its checks, and gives its outputs.
  NodeIds adopt_results(const Graph& graph, const NodeIds& counterparts);

  struct Checkpoint {
    size_t nodes = 0;
    size_t checks = 0;
  };
  Checkpoint checkpoint() const { return {graph_.nodes.size(), graph_.checks.size()}; }
  /// Forgets all that was added since, which must not include an input.
  void roll_back(Checkpoint checkpoint);

  /// Drops the nodes that no output or check needs, except inputs.
  Graph finish(const NodeIds& outputs);

  /// The reference lasts until the next node is added.
  const Node& operator[](NodeId id) const { return graph_[id]; }
  SizedType type(NodeId id) const { return graph_[id].type; }
  Sizes shape(NodeId id) const { return graph_[id].type.shape; }
  /// The elements, if the node is a constant without open sizes.
  std::optional<Tensor> value(NodeId id) const;

  /// Adds a complete node, under its own name if it has one. With only constant operands, or no
  /// elements, it becomes a constant. A map of broadcast constants is folded before broadcasting.
  /// Views and concats are simplified as if they came from the functions below.
  NodeId add(Node node);

  NodeId input(const SizedType& type);
  NodeId open_input();
  NodeId constant(const Constant& constant);
  NodeId constant(const Tensor& tensor) { return constant(Constant::of(tensor)); }
  NodeId scalar(Scalar value);
  /// A size list, or a constant if none is open.
  NodeId sizes(const SizedType& type, const Sizes& values);
  NodeId size(Size value, ElementType element = ElementType::i64) {
    return sizes({element, {}}, {value});
  }
  NodeId iota(const SizedType& type);
  NodeId entropy(const Entropy& source) { return apply(source, {}); }

  using ElementCode = std::function<kernel::Expr(const kernel::Exprs& elements)>;
  /// Broadcasts the operands under NumPy's rules. `code` sees f16 and bf16 elements as f32, and an
  /// f32 result is rounded back to the type of the first such operand.
  NodeId map(const std::string& function_name, const NodeIds& operands, const ElementCode& code);
  NodeId convert(NodeId input, ElementType element);
  /// Converts f16 and bf16 to f32, and leaves other types as they are.
  NodeId widen(NodeId input);

  /// Takes one or two spatial axes, as does `pool`.
  NodeId convolution(NodeId input, NodeId weights, const Window& window, int64_t groups = 1,
                     bool exact_sum = false, int64_t input_zero_point = 0);
  /// Follows NumPy's matmul: leading axes broadcast, and a vector counts as a row or a column.
  NodeId matrix_product(NodeId a, NodeId b, int64_t input_zero_point = 0);
  NodeId compressed_product(const CompressedProduct& product, const NodeIds& operands) {
    return apply(product, operands);
  }
  NodeId pool(NodeId input, const Window& window, Reducer reducer);
  /// Leaves each of `axes` with extent 1.
  NodeId reduce(NodeId input, const Axes& axes, Reducer reducer);
  NodeId softmax(NodeId input, size_t axis);
  NodeId normalize(NodeId input, size_t axis, float epsilon);
  NodeId partial_sort(NodeId keys, int64_t count) { return apply(PartialSort{count}, {keys}); }
  /// `tables` are the operands of `Resize` that follow the input.
  NodeId resize_by(NodeId input, const NodeIds& tables);
  NodeId resize(NodeId input, const std::vector<Tensor>& tables);
  /// Constant indices must be in range, and become a slice if they are evenly spaced.
  NodeId gather(NodeId data, NodeId indices, size_t axis);
  /// Returns a node for each of the shader's outputs. The grid, operands and outputs may be empty,
  /// and an initial operand may serve otherwise too. Nothing is folded, as it may take any time.
  NodeIds shader(Shader shader, const NodeIds& operands);
  /// Returns the results of a control node. A host operator on constants is folded.
  NodeIds control(Operation operation, const NodeIds& operands);

  NodeId reshape(NodeId input, const Sizes& shape);
  NodeId transpose(NodeId input, const Axes& permutation);
  NodeId slice(NodeId input, size_t axis, Size start, Size count, int64_t step = 1);
  /// Under NumPy's rules, so the rank may grow.
  NodeId broadcast(NodeId input, const Sizes& shape);
  /// Leaves out empty operands.
  NodeId concat(const NodeIds& operands, size_t axis);
  /// Puts `fill`, a tensor of one element, before and after. A negative amount crops.
  NodeId pad(NodeId input, size_t axis, Size before, Size after, NodeId fill);

private:
  NodeId append(Node node);
  /// Infers the type, and adds the node. `shape` is for the operators that need to be told it.
  NodeId apply(Operation operation, NodeIds operands, Sizes shape = {});
  /// Likewise for a node that has any number of results.
  NodeIds add_with_results(Node node);
  NodeId add_constant(const Constant& constant, std::string name);
  NodeId add_reduction_of_nothing(const Node& node);
  NodeId add_map(const std::string& function_name, NodeIds operands, const ElementCode& code);

  /// Applies `operation`, with conversions around it if the first operand is f16 or bf16.
  NodeId apply_in_f32(Operation operation, NodeIds operands);
  /// Undoes `widen` for the result of an operand of type `original`.
  NodeId narrow(NodeId result, ElementType original);
  NodeId widen_weights(NodeId weights);
  /// For an operator with a window: gives operands with one spatial axis a single row.
  NodeId apply_in_two_dimensions(Operation operation, NodeIds operands, size_t spatial_axes);

  Graph graph_;
  std::string name_;
  Folder* folder_;
};

} // namespace sennit::graph
