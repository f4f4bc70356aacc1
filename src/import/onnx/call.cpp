// Checked access to a node's operands and attributes.
#include "import/onnx/call.hpp"

namespace sennit::import::onnx {
namespace {

/// Shapes, axes and the like are far shorter. A broadcast constant of any length costs a file
/// nothing.
constexpr int64_t longest_list = 65536;

} // namespace

Call::Call(graph::Builder& builder, const Node& node, int64_t opset,
           std::vector<std::optional<NodeId>> inputs)
    : builder_(builder), node_(node), opset_(opset), inputs_(std::move(inputs)),
      input_was_read_(inputs_.size()), attribute_was_read_(node.attributes.size()) {}

NodeIds Call::run(const Lowering& lowering) {
  try {
    NodeIds results = lowering(*this);
    refuse_unread();
    return results;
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
  if (index >= inputs_.size()) {
    return std::nullopt;
  }
  input_was_read_[index] = true;
  return inputs_[index];
}

NodeIds Call::inputs() {
  NodeIds all{input(0)};
  while (all.size() < inputs_.size()) {
    all.push_back(input(all.size()));
  }
  return all;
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
  const std::optional<Tensor> value = builder_.value(*given);
  if (!value && count > 0) {
    fail_unsupported("input ", index, ", '", node_.inputs[index],
                     "', depends on the data, but must follow from constants and shapes");
  }
  for (int64_t i = 0; i < count; ++i) {
    list.push_back(Scalar::load(type.element, value->data(), i));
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
  for (const std::optional<NodeId>& given : inputs_) {
    if (given) {
      types.push_back(builder_.type(*given));
    }
  }
  return text("node '", node_.name, "' (", node_.op, types.empty() ? "" : " of ", join(types), ")");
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

void require_broadcast_to(const graph::Builder& builder, NodeId operand, const Shape& shape) {
  const Shape& own = builder[operand].type.shape;
  require(graph::broadcast_shapes(own, shape) == shape, own, " does not broadcast to ", shape);
}

} // namespace sennit::import::onnx
