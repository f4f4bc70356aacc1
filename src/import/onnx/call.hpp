// One ONNX node while it is lowered: its operands, its attributes and its opset.
#pragma once

#include "base/error.hpp"
#include "graph/body.hpp"
#include "graph/builder.hpp"
#include "import/onnx/model.hpp"
#include "import/onnx/value.hpp"
#include "ops/tensors.hpp"

namespace sennit::import::onnx {

using namespace ops;
using graph::NodeId;
using graph::NodeIds;
using Integers = std::vector<int64_t>;

using Values = std::vector<Value>;
/// An absent one is left out.
using Arguments = std::vector<std::optional<Value>>;

/// Thrown by a lowering that needs the elements of a tensor which depends on the data. The scope
/// catches it, and leaves the node to a later stage.
struct NeedsValue {
  NodeId tensor = 0;
  std::string cause;
};

/// A generic body, and the nodes for its last inputs.
struct Closure {
  graph::Body body;
  NodeIds captured;

  graph::SharedBody share() const { return std::make_shared<graph::Body>(body); }
};

class Call;
class Scope;

/// Adds one operator's primitives, and returns its outputs. Trailing ones may be left out.
using Lowering = std::function<NodeIds(Call&)>;

/// Remembers which inputs and attributes were asked for. Any other could change the result, so
/// `run` refuses the node, and no lowering has to list what it lacks.
class Call {
public:
  Call(Scope& scope, const Node& node, int64_t opset, Arguments inputs);

  /// Errors name the node, its operator and the types of its inputs.
  Values run(const Lowering& lowering);

  graph::Builder& builder() const { return builder_; }
  const std::string& name() const { return node_.name; }
  const std::string& op() const { return node_.op; }
  int64_t opset() const { return opset_; }
  size_t output_count() const { return node_.outputs.size(); }
  bool has_output(size_t index) const {
    return index < output_count() && !node_.outputs[index].empty();
  }
  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index]; }

  /// Dequantized, and in f32 if the node computes on f16 or bf16.
  NodeId input(size_t index);
  std::optional<NodeId> optional_input(size_t index);
  /// All of them, and at least one.
  NodeIds inputs();
  /// The elements of a tensor that decides a shape or a branch. Every lowering that needs data
  /// while compiling asks here. If `tensor` depends on the model's inputs, the lowering is
  /// abandoned, and repeated in a later stage for each value that turns up.
  Tensor known(NodeId tensor, std::string_view what) const;
  Tensor known_input(size_t index);
  /// The one element of an input, which must be known likewise.
  Scalar scalar_input(size_t index);
  /// The elements of a short list, which must be known while compiling.
  std::optional<std::vector<Scalar>> list_input(size_t index);
  std::optional<Integers> integers_input(size_t index);
  /// Likewise, but they may be open.
  std::optional<Sizes> sizes_input(size_t index);
  Size size_input(size_t index);
  /// Likewise for integers of any rank and number.
  Sizes known_sizes(NodeId tensor, std::string_view what) const;
  /// A list that was an attribute until the opset `input_since` made it an input.
  std::optional<Integers> integers(std::string_view name, size_t index, int64_t input_since);

  std::optional<Sizes> sizes(std::string_view name, size_t index, int64_t input_since);

  /// Has each run fail unless all of these integers lie from `least` to `greatest`. `what` names
  /// them in the plural. Constants are tested at once.
  void require_within(NodeId values, Size least, Size greatest, std::string_view what);
  /// Likewise for positions in an axis, of which the negative ones count from the end.
  void require_indices(NodeId indices, Size extent);
  /// Likewise, if they are integers, unless they all differ from zero.
  void require_divisors(NodeId divisors);

  /// For lowerings that can do better than with `input`, or need only the shape.
  const Value& held_input(size_t index);
  /// Likewise, but it stays packed.
  const Value& packed_input(size_t index);
  std::optional<Value> optional_held_input(size_t index);
  /// Gives the results this type in the model, and leaves their dequantization to their readers.
  void declare_results(ElementType element, std::optional<Quantization> quantization = {});
  /// Makes these the results, each in its own form.
  NodeIds give(const Values& results);
  /// For operators whose results are elements of input 0: has `input` give it as it is held, and
  /// the results held likewise. Call it first.
  void keep_form();

  /// The first result of another operator, for those that are defined by way of others. It has the
  /// meaning of a recent opset.
  Value invoke(std::string op, Arguments inputs, std::vector<Attribute> attributes = {});
  /// Likewise, for that many outputs.
  Values invoke_for(size_t outputs, std::string op, Arguments inputs,
                    std::vector<Attribute> attributes = {});
  /// Like `invoke`, with this node's attributes.
  Value delegate(std::string_view op, Arguments inputs) {
    return delegate_all(op, std::move(inputs)).front();
  }
  Values delegate_all(std::string_view op, Arguments inputs);
  /// Inlines a subgraph without inputs. It sees the tensors around this node.
  Values inline_graph(const Graph& graph);

  /// Makes the results of a control node this node's.
  NodeIds give_plain(const NodeIds& results);
  /// For an operator whose sizes depend on its elements.
  NodeIds compute_on_host(const NodeIds& operands, const runtime::HostOperator& op);

  /// The same in every plan and every round of a loop, and different for each node of the model.
  uint64_t node_identity() const;
  /// A body for each subgraph, by its role. It takes the subgraph's inputs, and then what any
  /// captures.
  std::vector<Closure>
  close_over(std::initializer_list<std::pair<const Graph*, std::string_view>> subgraphs);
  /// Likewise for a part of this node's own lowering, which `role` tells from the others. It gets a
  /// call with this node's attributes, whose inputs are the body's own and then `captured`.
  Closure close_over(Lowering part, size_t results, const Arguments& captured,
                     std::string_view role);

  template <typename T>
  std::optional<T> attribute(std::string_view name) {
    const Attribute* found = find(name);
    if (found == nullptr) {
      return std::nullopt;
    }
    const T* value = std::get_if<T>(&found->value);
    require(value != nullptr, "the attribute '", name, "' has the wrong type");
    return *value;
  }
  int64_t integer(std::string_view name, int64_t fallback);
  float real(std::string_view name, float fallback);
  bool flag(std::string_view name, bool fallback = false);
  /// For attributes that have no effect on inference.
  void ignore(std::string_view name) { find(name); }

  /// The meaning of a string attribute. The first option is its default.
  template <typename T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> options) {
    const std::optional<std::string> given = attribute<std::string>(name);
    for (const auto& [spelling, meaning] : options) {
      if (!given || *given == spelling) {
        return meaning;
      }
    }
    fail_unsupported("the ", name, " '", *given, "' is not supported");
  }

private:
  const Attribute* find(std::string_view name);
  Value result(NodeId node) const;
  void add_check(const NodeIds& operands, const graph::Builder::ElementCode& is_invalid,
                 const std::string& expectation);
  void refuse_unread() const;
  std::string description() const;

  Scope& scope_;
  graph::Builder& builder_;
  const Node& node_;
  int64_t opset_;
  Arguments inputs_;
  /// Whether it is part of another node's lowering, whose outputs are not its own.
  bool is_inner_ = false;
  /// What `input` has given so far.
  std::vector<std::optional<NodeId>> input_nodes_;
  /// f16 or bf16, if f32 stands in for that type in this node's inputs and results.
  std::optional<ElementType> widened_;
  /// The form of all results, if the lowering has set one.
  std::optional<Value> declared_;
  /// What `give` was given.
  std::optional<Values> given_;
  std::vector<bool> input_was_read_;
  std::vector<bool> attribute_was_read_;
};

/// A lowering that starts with `keep_form`.
Lowering keeping_form(Lowering lowering);

/// Throws an invalid-input error if `what` was left out.
template <typename T>
T required(std::optional<T> value, std::string_view what) {
  require(value.has_value(), "'", what, "' is missing");
  return std::move(*value);
}

/// Counts a negative axis from the end, and checks the range.
size_t resolve_axis(int64_t axis, size_t rank);
/// Also checks that none repeats.
Axes resolve_axes(const Integers& axes, size_t rank);

/// Prints "(1, -1)".
std::string listed(const Sizes& integers);

void require_length(std::string_view name, Size actual, Size expected);
void require_shape(const graph::Builder& builder, NodeId operand, const Sizes& shape,
                   std::string_view name);
/// Checks for floats, and widens f16 and bf16.
NodeId as_float(graph::Builder& builder, NodeId operand);
/// Likewise for operators that compute in f32, which refuse f64.
NodeId as_f32(graph::Builder& builder, NodeId operand);
/// The type that a code of `TensorProto.DataType` names.
ElementType element_of_code(int64_t code);
/// Checks that `operand` broadcasts to `shape` without making it grow.
void require_broadcast_to(const graph::Builder& builder, NodeId operand, const Sizes& shape);

} // namespace sennit::import::onnx
