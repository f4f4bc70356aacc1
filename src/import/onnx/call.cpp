// Checked access to a node's operands and attributes.
#include "import/onnx/call.hpp"

#include "import/onnx/operators.hpp"
#include "import/onnx/scope.hpp"
#include "ops/tensors.hpp"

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
  } catch (Pinned& pinned) {
    pinned.blame(text("node '", node_.name, "' (", node_.op, ')'));
    throw;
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
  const Value& value = packed_input(index);
  return value.packed ? inputs_[index].emplace(value.unpacked(builder_)) : value;
}

std::optional<Value> Call::optional_held_input(size_t index) {
  return has_input(index) ? std::optional(held_input(index)) : std::nullopt;
}

const Value& Call::packed_input(size_t index) {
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
  return invoke_for(1, std::move(op), std::move(inputs), std::move(attributes)).front();
}

Values Call::invoke_for(size_t outputs, std::string op, Arguments inputs,
                        std::vector<Attribute> attributes) {
  const Node node{
      node_.name, std::move(op), {}, std::vector(outputs, node_.name), std::move(attributes)};
  Call inner(scope_, node, inner_opset, std::move(inputs));
  inner.is_inner_ = true;
  return inner.run(operators().at(node.op));
}

Values Call::delegate_all(std::string_view op, Arguments inputs) {
  Call inner(scope_, node_, inner_opset, std::move(inputs));
  inner.is_inner_ = true;
  inner.attribute_was_read_ = attribute_was_read_;
  Values results;
  for (const NodeId node : operators().at(op)(inner)) {
    results.push_back(inner.result(node));
  }
  attribute_was_read_ = inner.attribute_was_read_;
  return inner.given_.value_or(results);
}

Values Call::inline_graph(const Graph& graph) {
  Values results = scope_.inline_subgraph(graph);
  builder_.set_name(node_.name);
  return results;
}

NodeIds Call::give_plain(const NodeIds& results) {
  Values values;
  for (const NodeId result : results) {
    values.push_back(Value::of(builder_, result));
  }
  return give(values);
}

NodeIds Call::compute_on_host(const NodeIds& operands, const runtime::HostOperator& op) {
  if (is_inner_) {
    // The lowering around this one goes on with the result.
    std::ranges::for_each(operands, [&](NodeId id) { known(id, "the size of a result"); });
  }
  return give_plain(builder_.control(graph::Host{op}, operands));
}

uint64_t Call::node_identity() const {
  // No two nodes of a graph have the same outputs.
  std::string path = join(node_.outputs, "\n");
  for (const Node* caller : scope_.frame().callers) {
    path += '/' + join(caller->outputs, "\n");
  }
  return Digest::of(path).low;
}

std::vector<Closure>
Call::close_over(std::initializer_list<std::pair<const Graph*, std::string_view>> subgraphs) {
  SavedValues values;
  for (const auto& [graph, role] : subgraphs) {
    for (const std::string& name : graph->captures) {
      const std::optional<Value> value = scope_.find(name);
      values.save(builder_, name, value);
    }
  }
  builder_.set_name(node_.name);
  std::vector<Closure> closures;
  for (const auto& [graph, role] : subgraphs) {
    closures.push_back({body_of(scope_.frame().enter(*graph), Remainder::whole(*graph), values,
                                text("the ", role, " of '", node_.name, "'")),
                        values.carried()});
  }
  return closures;
}

Closure Call::close_over(Lowering part, size_t results, const Arguments& captured,
                         std::string_view role) {
  SavedValues values;
  for (const std::optional<Value>& value : captured) {
    values.save(builder_, "", value);
  }
  graph::Body body{digest_of(node_identity(), scope_.frame().graph, values.identity(), role),
                   results, text("the ", role, " of '", node_.name, "'")};
  body.lower = [frame = scope_.frame(), node = node_, part = std::move(part),
                values](Builder& builder, const NodeIds& inputs) {
    const size_t own = inputs.size() - values.carried().size();
    Arguments arguments;
    for (const NodeId input : std::span(inputs).first(own)) {
      arguments.emplace_back(Value::of(builder, input));
    }
    for (const auto& [name, value] : values.restore(builder, inputs)) {
      arguments.push_back(value);
    }
    Scope::Shared shared{builder};
    Scope scope(shared, frame);
    builder.set_name(node.name);
    Call call(scope, node, frame.opset, std::move(arguments));
    return part(call);
  };
  return {std::move(body), values.carried()};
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
    return {node, declared_->element, declared_->quantization, std::nullopt, declared_->float8};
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
  if (std::optional<Tensor> value = ops::pinned_value(builder_, tensor)) {
    return std::move(*value);
  }
  if (volume(builder_.shape(tensor)) > 0) {
    throw NeedsValue{
        tensor, text("node '", node_.name, "' (", node_.op, "): ", what, " depends on the data")};
  }
  return Tensor(builder_.type(tensor));
}

Tensor Call::known_input(size_t index) {
  const NodeId tensor = input(index);
  const std::string name = index < node_.inputs.size() ? node_.inputs[index] : "";
  return known(tensor, text("input ", index, ", '", name, "',"));
}

Scalar Call::scalar_input(size_t index) {
  const SizedType type = builder_.type(input(index));
  require(volume(type.shape) == 1, "input ", index, " is ", type, ", expected one element");
  return Scalar::load(type.element, known_input(index).data(), 0);
}

std::optional<std::vector<Scalar>> Call::list_input(size_t index) {
  const std::optional<NodeId> given = optional_input(index);
  if (!given) {
    return std::nullopt;
  }
  const SizedType type = builder_.type(*given);
  const Size count = volume(type.shape);
  require((type.shape.empty() || type.shape.back() == count) && count <= longest_list, "input ",
          index, " is ", type, ", expected a short list");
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

std::optional<Sizes> Call::sizes_input(size_t index) {
  const auto* list = has_input(index) ? builder_[input(index)].as<graph::SizeList>() : nullptr;
  if (list != nullptr && is_integer(held_input(index).element) &&
      builder_.shape(input(index)).size() <= 1) {
    return list->values;
  }
  return integers_input(index);
}

Size Call::size_input(size_t index) {
  const auto* list = builder_[input(index)].as<graph::SizeList>();
  return list != nullptr && list->values.size() == 1 ? list->values[0]
                                                     : Size(scalar_input(index).to_integer());
}

Sizes Call::known_sizes(NodeId tensor, std::string_view what) const {
  if (const auto* list = builder_[tensor].as<graph::SizeList>()) {
    return list->values;
  }
  const Tensor value = known(tensor, what);
  Sizes sizes;
  for (int64_t i = 0; i < value.size(); ++i) {
    sizes.emplace_back(Scalar::load(value.element(), value.data(), i).to_integer());
  }
  return sizes;
}

std::optional<Sizes> Call::sizes(std::string_view name, size_t index, int64_t input_since) {
  return opset_ >= input_since ? sizes_input(index)
                               : std::optional<Sizes>(attribute<Integers>(name));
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
    // Tools leave notes that start so, and the first opsets had hints for reusing memory.
    const std::string& name = node_.attributes[i].name;
    if (!attribute_was_read_[i] && !name.starts_with("__") && name != "consumed_inputs") {
      fail_unsupported("the attribute '", name, "' is not supported in opset ", opset_);
    }
  }
}

std::string Call::description() const {
  std::vector<SizedType> types;
  for (const std::optional<Value>& given : inputs_) {
    if (given) {
      types.push_back({given->element, given->shape(builder_)});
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

std::string listed(const Sizes& integers) {
  return "(" + join(integers) + ")";
}

void require_length(std::string_view name, Size actual, Size expected) {
  require(actual == expected, "'", name, "' has ", actual, " entries, expected ", expected);
}

void require_shape(const graph::Builder& builder, NodeId operand, const Sizes& shape,
                   std::string_view name) {
  const Sizes actual = builder.shape(operand);
  require(actual == shape, "'", name, "' has shape ", actual, ", expected ", shape);
}

NodeId as_float(graph::Builder& builder, NodeId operand) {
  require(is_float(element_of(builder, operand)), "expected floats");
  return builder.widen(operand);
}

NodeId as_f32(graph::Builder& builder, NodeId operand) {
  if (element_of(builder, operand) == ElementType::f64) {
    fail_unsupported("f64 is not supported");
  }
  return as_float(builder, operand);
}

ElementType element_of_code(int64_t code) {
  const std::optional<ElementType> element = io::onnx_element_type(code);
  if (!element) {
    fail_unsupported("the type ", io::onnx_type_name(code), " is not supported");
  }
  return *element;
}

void require_broadcast_to(const graph::Builder& builder, NodeId operand, const Sizes& shape) {
  const Sizes& own = builder[operand].type.shape;
  require(graph::broadcast_shapes(own, shape) == shape, own, " does not broadcast to ", shape);
}

} // namespace sennit::import::onnx
