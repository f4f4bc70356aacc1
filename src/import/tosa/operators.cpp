// Lists the supported TOSA operators, and checks the operands that they ask for.
#include "import/tosa/operators.hpp"

namespace sennit::import::tosa {

const OperatorTable& operators() {
  static const OperatorTable table{{"AVG_POOL2D", avg_pool2d}, {"CONV2D", conv2d}};
  return table;
}

NodeId Operands::next(std::string_view name) {
  require(position_ < operands_.size(), "'", name, "' is missing");
  return operands_[position_++];
}

NodeId Operands::tensor(std::string_view name, size_t rank) {
  const NodeId operand = next(name);
  const TensorType& type = builder_[operand].type;
  require(type.shape.size() == rank, "'", name, "' is ", type, ", expected ", rank, " axes");
  require(element_count(type.shape) > 0, "'", name, "' is ", type, ", but no axis may be empty");
  return operand;
}

std::vector<Scalar> Operands::constant(std::string_view name, int64_t count) {
  const NodeId operand = next(name);
  const TensorType& type = builder_[operand].type;
  require(type.shape.size() <= 1 && element_count(type.shape) == count, "'", name, "' is ", type,
          ", expected a list of ", count);
  const std::optional<Tensor> value = builder_.value(operand);
  if (!value) {
    fail_unsupported("'", name, "' is supported only as a constant");
  }
  std::vector<Scalar> elements;
  for (int64_t i = 0; i < count; ++i) {
    elements.push_back(Scalar::load(type.element, value->data(), i));
  }
  return elements;
}

std::vector<int64_t> Operands::integers(std::string_view name, int64_t count, int64_t least) {
  std::vector<int64_t> values;
  for (const Scalar& element : constant(name, count)) {
    require(element.type == ElementType::i32, "'", name, "' holds ", element.type,
            ", expected i32");
    values.push_back(element.to_integer());
    require(values.back() >= least, "'", name, "' holds ", values.back(), ", expected at least ",
            least);
  }
  return values;
}

int64_t Operands::number(std::string_view name) {
  const Scalar element = constant(name, 1).front();
  require(!is_float(element.type), "'", name, "' is ", element.type, ", expected an integer");
  return element.to_integer();
}

} // namespace sennit::import::tosa
