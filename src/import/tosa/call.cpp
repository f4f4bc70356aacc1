// Names types as signatures do, and reads constant operands as lists.
#include "import/tosa/call.hpp"

#include "base/limits.hpp"

#include <algorithm>
#include <utility>

namespace sennit::import::tosa {
namespace {

constexpr size_t most_axes = 6;

std::string_view type_name(const Value& value) {
  constexpr std::array<std::string_view, 4> narrow_names{"", "i4", "i48", "shape"};
  return value.narrow == Narrow::none ? name_of(value.declared.element)
                                      : narrow_names[static_cast<size_t>(value.narrow)];
}

} // namespace

Call::Call(graph::Builder& builder, const Program& program, const Operation& operation,
           const Signature& signature, const NodeIds& nodes)
    : builder_(builder), program_(program), operation_(operation), signature_(signature),
      nodes_(nodes) {
  signature.require_counts(operation.operands.size(), operation.results.size());
  std::vector<std::string_view> types;
  for (size_t i = 0; i < operation.operands.size(); ++i) {
    types.push_back(type_at(i));
  }
  std::vector<std::string_view> result_types;
  for (const ValueId result : operation.results) {
    result_types.push_back(type_name(program.values[result]));
  }
  signature.require_types(types, result_types);
}

std::string_view Call::type_at(size_t position) const {
  constexpr std::array<std::string_view, 4> accumulators{"i32", "f16", "f32", "i48"};
  const std::string_view name = signature_.name_at(position);
  if (name == "acc_type") {
    return accumulators[choice(name, accumulators.size()) - 1];
  }
  const Value& value = program_.values[operation_.operands[position]];
  return is_bent_zero_point(name) ? Signature::any_type : type_name(value);
}

bool Call::is_bent_zero_point(std::string_view name) const {
  return container() == Container::spirv && operation_.op == "RESCALE" && name.ends_with("_zp") &&
         scalar(name).bits == 0;
}

ElementType Call::result_element() const {
  return program_.values[operation_.results[0]].declared.element;
}

ValueId Call::find(std::string_view name) const {
  return operation_.operands[signature_.position_of(name)];
}

NodeId Call::filled(std::string_view name, NodeId node) const {
  const TensorType& type = builder_[node].type;
  require(element_count(type.shape) > 0, "'", name, "' is ", type, ", but no axis may be empty");
  require(type.shape.size() <= most_axes, "'", name, "' is ", type, ", but level 8K allows ",
          most_axes, " axes");
  return node;
}

NodeId Call::tensor(std::string_view name) const {
  return filled(name, nodes_[find(name)]);
}

NodeId Call::tensor(std::string_view name, size_t rank) const {
  const NodeId node = tensor(name);
  const TensorType& type = builder_[node].type;
  require(type.shape.size() == rank, "'", name, "' is ", type, ", expected ", rank, " axes");
  return node;
}

NodeIds Call::tensors(std::optional<size_t> count) const {
  const size_t first = signature_.attribute_count();
  NodeIds nodes;
  for (size_t i = first; i < (count ? first + *count : operation_.operands.size()); ++i) {
    nodes.push_back(filled(signature_.name_at(i), nodes_[operation_.operands[i]]));
    const TensorType& type = builder_[nodes.back()].type;
    const TensorType& leading = builder_[nodes.front()].type;
    require(type.shape.size() == leading.shape.size(), "the inputs must have one rank, but are ",
            leading, " and ", type);
  }
  return nodes;
}

std::vector<Scalar> Call::elements(std::string_view name, size_t count) const {
  const NodeId node = nodes_[find(name)];
  const TensorType& type = builder_[node].type;
  const bool may_be_scalar = container() == Container::spirv ||
                             signature_.position_of(name) < signature_.attribute_count();
  const bool has_rank = type.shape.size() == 1 || (type.shape.empty() && may_be_scalar);
  require(has_rank && std::cmp_equal(element_count(type.shape), count), "'", name, "' is ", type,
          ", expected a list of ", count);
  limits::tosa_list.check(static_cast<int64_t>(count));
  const std::optional<Tensor> value = builder_.value(node);
  if (!value) {
    fail_unsupported("'", name, "' is not a constant, and EXT-DYNAMIC is not supported");
  }
  std::vector<Scalar> scalars;
  for (int64_t i = 0; i < value->size(); ++i) {
    scalars.push_back(Scalar::load(type.element, value->data(), i));
  }
  return scalars;
}

size_t Call::size(std::string_view name) const {
  return element_count(builder_.shape(nodes_[find(name)]));
}

Scalar Call::scalar(std::string_view name) const {
  return elements(name, 1).front();
}

Integers Call::integers(std::string_view name, size_t count, int64_t least) const {
  Integers values;
  for (const Scalar& element : elements(name, count)) {
    require(is_integer(element.type), "'", name, "' holds ", element.type, ", expected integers");
    values.push_back(element.to_integer());
    require(values.back() >= least, "'", name, "' holds ", values.back(), ", expected at least ",
            least);
  }
  return values;
}

int64_t Call::choice(std::string_view name, int64_t last) const {
  const int64_t value = integers(name, 1).front();
  require(value >= 1 && value <= last, "'", name, "' is ", value, ", expected 1 to ", last);
  return value;
}

size_t Call::axis(NodeId input) const {
  const int64_t axis = integers("axis", 1, 0).front();
  require(axis < std::ssize(builder_[input].type.shape), "'axis' is ", axis, ", but the input is ",
          builder_[input].type);
  return axis;
}

bool Call::ignores_nans(NodeId input) const {
  constexpr int64_t ignore = 2;
  return is_float(builder_[input].type.element) && choice("nan_mode", ignore) == ignore;
}

int64_t Call::zero_point(std::string_view name) const {
  const Scalar point = scalar(name);
  const std::string_view type = type_name(program_.values[find(name)]);
  require(type == "i8" || point.to_double() == 0, "'", name, "' is ", point.to_double(),
          ", but must be 0 for ", type);
  return point.to_integer();
}

Tensor table_of(const Integers& values, const Shape& shape) {
  Tensor table(ElementType::i32, shape);
  std::ranges::copy(values, table.values<std::int32_t>().begin());
  return table;
}

} // namespace sennit::import::tosa
