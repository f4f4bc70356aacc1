// Checked access to a node's operands and attributes.
#include "import/onnx/call.hpp"

#include "import/onnx/operators.hpp"
#include "import/onnx/stages.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

/// Shapes, axes and the like are far shorter. A broadcast constant of any length costs a file
/// nothing.
constexpr int64_t longest_list = 65536;
/// Of the operators that `invoke` and `delegate` reach.
constexpr int64_t inner_opset = 21;

/// The type of all the float inputs, if that is f16 or bf16. A node of nothing but constants keeps
/// it, so that weights are not copied.
std::optional<ElementType> type_to_widen(const graph::Builder& builder, const Arguments& inputs) {
  std::optional<ElementType> common;
  bool has_variables = false;
  for (const std::optional<Value>& input : inputs) {
    if (!input) {
      continue;
    }
    has_variables = has_variables || !builder[input->node].is<graph::Constant>();
    if (is_float(input->element)) {
      if (size_of(input->element) != 2 || common.value_or(input->element) != input->element) {
        return std::nullopt;
      }
      common = input->element;
    }
  }
  return has_variables ? common : std::nullopt;
}

} // namespace

Call::Call(Scope& scope, const Node& node, int64_t opset, Arguments inputs)
    : scope_(scope), builder_(scope.builder()), node_(node), opset_(opset),
      inputs_(std::move(inputs)), input_nodes_(inputs_.size()),
      widened_(type_to_widen(builder_, inputs_)), input_was_read_(inputs_.size()),
      attribute_was_read_(node.attributes.size()) {}

Values Call::run(const Lowering& lowering) {
  try {
    Values results;
    for (const NodeId node : lowering(*this)) {
      results.push_back(result(node));
    }
    refuse_unread();
    return given_.value_or(results);
  } catch (const Error& error) {
    throw Error(error.kind(), text(description(), ": ", error.what()));
  }
}

NodeId Call::input(size_t index) {
  const std::optional<NodeId> given = optional_input(index);
  require(given.has_value(), "input ", index, " is missing");
  return *given;
}

std::optional<NodeId> Call::optional_input(size_t index) {
  if (!has_input(index)) {
    return std::nullopt;
  }
  if (!input_nodes_[index]) {
    const Value& value = held_input(index);
    input_nodes_[index] =
        value.as(builder_, value.element == widened_ ? ElementType::f32 : value.element);
  }
  return input_nodes_[index];
}

const Value& Call::held_input(size_t index) {
  if (index < inputs_.size()) {
    if (const std::optional<Value>& given = inputs_[index]) {
      input_was_read_[index] = true;
      return *given;
    }
  }
  fail_invalid("input ", index, " is missing");
}

void Call::declare_results(ElementType element, std::optional<Quantization> quantization) {
  declared_ = Value{0, element, quantization};
}

NodeIds Call::give(const Values& results) {
  given_ = results;
  return {};
}

Value Call::invoke(std::string op, Arguments inputs, std::vector<Attribute> attributes) {
  const Node node{node_.name, std::move(op), {}, {node_.name}, std::move(attributes)};
  Call inner(scope_, node, inner_opset, std::move(inputs));
  inner.is_inner_ = true;
  return inner.run(operators().at(node.op)).front();
}

Value Call::delegate(std::string_view op, Arguments inputs) {
  Call inner(scope_, node_, inner_opset, std::move(inputs));
  inner.is_inner_ = true;
  inner.attribute_was_read_ = attribute_was_read_;
  const NodeIds results = operators().at(op)(inner);
  attribute_was_read_ = inner.attribute_was_read_;
  return inner.given_ ? inner.given_->front() : inner.result(results.front());
}

Values Call::run_graph(const Graph& graph, const Values& inputs) {
  Values results = scope_.lower_subgraph(graph, inputs);
  builder_.set_name(node_.name);
  return results;
}

NodeIds Call::compute_on_host(const NodeIds& operands,
                              std::function<Tensors(const Tensors&)> compute) {
  const auto is_constant = [&](NodeId id) { return builder_[id].is<graph::Constant>(); };
  if (!is_inner_ && !std::ranges::all_of(operands, is_constant)) {
    leave_to_host(
        operands,
        [compute = std::move(compute)](Machine&, const Tensors& values) { return compute(values); },
        "the size of its result depends on the data", true);
  }
  Tensors values;
  for (const NodeId operand : operands) {
    // Weights may lie at any address in their file.
    values.push_back(known(operand, "the size of a result").clone());
  }
  Values results;
  for (const Tensor& tensor : compute(values)) {
    results.push_back(Value::of(builder_, builder_.constant(tensor)));
  }
  return give(results);
}

bool Call::may_cut() const {
  return scope_.shared().may_cut && !is_inner_;
}

uint64_t Call::node_identity() const {
  // No two nodes of a graph have the same outputs.
  std::string path = join(node_.outputs, "\n");
  for (const Node* caller : scope_.frame().callers) {
    path += '/' + join(caller->outputs, "\n");
  }
  return Digest::of(path).low;
}

int64_t Call::inlined_nodes() const {
  return scope_.shared().inlined;
}

Closure Call::close_over(const Graph& graph, std::string_view role) {
  SavedValues values;
  for (const std::string& name : graph.captures) {
    const std::optional<Value> value = scope_.find(name);
    values.save(builder_, name, value);
  }
  builder_.set_name(node_.name);
  for (const TensorInfo& input : graph.inputs) {
    values.expect(input.name);
  }
  const NodeIds captured = values.carried();
  return {make_routine(scope_.frame().enter(graph), std::move(values),
                       text("the ", role, " of '", node_.name, "'")),
          captured};
}

Closure Call::close_over(Lowering part, const Arguments& captured, size_t count,
                         std::string_view role) {
  SavedValues values;
  for (const std::optional<Value>& value : captured) {
    values.save(builder_, "", value);
  }
  for (size_t i = 0; i < count; ++i) {
    values.expect("");
  }
  const NodeIds nodes = values.carried();
  return {make_routine(scope_.frame(), node_, std::move(part), std::move(values),
                       text("the ", role, " of '", node_.name, "'")),
          nodes};
}

void Call::leave_to_host(const NodeIds& operands, decltype(HostCall::run) run,
                         std::string_view cause, bool sizes_vary) {
  ensure(!is_inner_, node_.op, " cannot run on the host as part of another operator");
  refuse_unread();
  block(HostCall{node_.name, node_.op, operands, std::move(run), output_count(), sizes_vary},
        cause);
}

void Call::block(decltype(Blocked::remedy) remedy, std::string_view cause) const {
  if (!scope_.shared().may_cut) {
    fail_unsupported(cause, ", so the model has no single plan: use CompiledModel::run");
  }
  throw Blocked{std::move(remedy), text("node '", node_.name, "' (", node_.op, "): ", cause)};
}

void Call::keep_form() {
  const Value& value = held_input(0);
  if (!value.quantization || per_tensor(builder_, *value.quantization)) {
    input_nodes_[0] = value.node;
    declared_ = value;
  }
}

Value Call::result(NodeId node) const {
  if (declared_) {
    return {node, declared_->element, declared_->quantization};
  }
  const ElementType element = builder_[node].type.element;
  return {node, element == ElementType::f32 ? widened_.value_or(element) : element};
}

NodeIds Call::inputs() {
  NodeIds all{input(0)};
  while (all.size() < inputs_.size()) {
    all.push_back(input(all.size()));
  }
  return all;
}

Tensor Call::known(NodeId tensor, std::string_view what) const {
  if (std::optional<Tensor> value = builder_.value(tensor)) {
    return std::move(*value);
  }
  if (element_count(builder_.shape(tensor)) > 0) {
    block(tensor, text(what, " depends on the data"));
  }
  return Tensor(builder_.type(tensor));
}

Tensor Call::known_input(size_t index) {
  const NodeId tensor = input(index);
  const std::string name = index < node_.inputs.size() ? node_.inputs[index] : "";
  return known(tensor, text("input ", index, ", '", name, "',"));
}

Scalar Call::scalar_input(size_t index) {
  const TensorType type = builder_.type(input(index));
  require(element_count(type.shape) == 1, "input ", index, " is ", type, ", expected one element");
  return Scalar::load(type.element, known_input(index).data(), 0);
}

std::optional<std::vector<Scalar>> Call::list_input(size_t index) {
  const std::optional<NodeId> given = optional_input(index);
  if (!given) {
    return std::nullopt;
  }
  const TensorType type = builder_.type(*given);
  const int64_t count = element_count(type.shape);
  require(type.shape.size() <= 1 && count <= longest_list, "input ", index, " is ", type,
          ", expected a short list");
  std::vector<Scalar> list;
  const Tensor value = known_input(index);
  for (int64_t i = 0; i < count; ++i) {
    list.push_back(Scalar::load(type.element, value.data(), i));
  }
  return list;
}

std::optional<Integers> Call::integers_input(size_t index) {
  const std::optional<std::vector<Scalar>> list = list_input(index);
  if (!list) {
    return std::nullopt;
  }
  Integers values;
  for (const Scalar& scalar : *list) {
    require(is_integer(scalar.type), "input ", index, " holds ", scalar.type,
            ", expected integers");
    values.push_back(scalar.to_integer());
  }
  return values;
}

std::optional<Integers> Call::integers(std::string_view name, size_t index, int64_t input_since) {
  return opset_ >= input_since ? integers_input(index) : attribute<Integers>(name);
}

int64_t Call::integer(std::string_view name, int64_t fallback) {
  return attribute<int64_t>(name).value_or(fallback);
}

float Call::real(std::string_view name, float fallback) {
  return attribute<float>(name).value_or(fallback);
}

bool Call::flag(std::string_view name, bool fallback) {
  return integer(name, fallback ? 1 : 0) != 0;
}

const Attribute* Call::find(std::string_view name) {
  for (size_t i = 0; i < node_.attributes.size(); ++i) {
    if (node_.attributes[i].name == name) {
      attribute_was_read_[i] = true;
      return &node_.attributes[i];
    }
  }
  return nullptr;
}

void Call::refuse_unread() const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i] && !input_was_read_[i]) {
      fail_unsupported("input ", i, " is not supported in opset ", opset_);
    }
  }
  for (size_t i = 0; i < node_.attributes.size(); ++i) {
    if (!attribute_was_read_[i]) {
      fail_unsupported("the attribute '", node_.attributes[i].name, "' is not supported in opset ",
                       opset_);
    }
  }
}

std::string Call::description() const {
  std::vector<TensorType> types;
  for (const std::optional<Value>& given : inputs_) {
    if (given) {
      types.push_back({given->element, builder_.shape(given->node)});
    }
  }
  return text("node '", node_.name, "' (", node_.op, types.empty() ? "" : " of ", join(types), ")");
}

Lowering keeping_form(Lowering lowering) {
  return [lowering = std::move(lowering)](Call& call) {
    call.keep_form();
    return lowering(call);
  };
}

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + count : axis;
}

Axes resolve_axes(const Integers& axes, size_t rank) {
  Axes resolved;
  std::vector<bool> is_taken(rank);
  for (const int64_t axis : axes) {
    resolved.push_back(resolve_axis(axis, rank));
    require(!is_taken[resolved.back()], "axis ", axis, " is given twice");
    is_taken[resolved.back()] = true;
  }
  return resolved;
}

std::string listed(const Integers& integers) {
  return "(" + join(integers) + ")";
}

void require_length(std::string_view name, size_t actual, size_t expected) {
  require(actual == expected, "'", name, "' has ", actual, " entries, expected ", expected);
}

void require_same_element(const graph::Builder& builder, const NodeIds& operands) {
  const ElementType expected = builder[operands.front()].type.element;
  for (const NodeId operand : operands) {
    const ElementType actual = builder[operand].type.element;
    require(actual == expected, "the operands must have one element type, but have ", expected,
            " and ", actual);
  }
}

Shape require_rank(const graph::Builder& builder, NodeId operand, size_t rank,
                   std::string_view name) {
  Shape shape = builder.shape(operand);
  require(shape.size() == rank, "'", name, "' has shape ", shape, ", expected ", rank, " axes");
  return shape;
}

void require_shape(const graph::Builder& builder, NodeId operand, const Shape& shape,
                   std::string_view name) {
  const Shape actual = builder.shape(operand);
  require(actual == shape, "'", name, "' has shape ", actual, ", expected ", shape);
}

NodeId as_f32(graph::Builder& builder, NodeId operand) {
  const ElementType element = builder[operand].type.element;
  require(is_float(element), "expected floats");
  if (element == ElementType::f64) {
    fail_unsupported("f64 is not supported");
  }
  return builder.widen(operand);
}

ElementType element_of_code(int64_t code) {
  const std::optional<ElementType> element = io::onnx_element_type(code);
  if (!element) {
    fail_unsupported("the type ", io::onnx_type_name(code), " is not supported");
  }
  return *element;
}

void require_broadcast_to(const graph::Builder& builder, NodeId operand, const Shape& shape) {
  const Shape& own = builder[operand].type.shape;
  require(graph::broadcast_shapes(own, shape) == shape, own, " does not broadcast to ", shape);
}

} // namespace sennit::import::onnx
