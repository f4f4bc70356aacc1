// One table tells, for each operator, which field holds each attribute and in what form.
#include "import/tosa/flat_attributes.hpp"

#include "base/error.hpp"
#include "import/tosa/flat_values.hpp"

#include <map>

namespace sennit::import::tosa {
namespace {

enum class Form {
  list,
  /// An axis, or an enumerator that SPIR-V numbers alike.
  number,
  flag,
  accumulator,
  /// The bytes of one element of the input's type.
  element,
};

struct Attribute {
  Form form;
  int field;
};

/// In the order of the operands, which for convolutions is not that of the fields.
const std::vector<Attribute>* find_attributes(std::string_view op) {
  using enum Form;
  using List = std::vector<Attribute>;
  static const List one_number{{number, 0}};
  static const List two_numbers{{number, 0}, {number, 1}};
  static const List convolution{{list, 0}, {list, 1}, {list, 2}, {accumulator, 4}, {flag, 3}};
  static const std::map<std::string_view, List> attributes{
      {"ARGMAX", two_numbers},
      {"ARITHMETIC_RIGHT_SHIFT", {{flag, 0}}},
      {"AVG_POOL2D", {{list, 0}, {list, 1}, {list, 2}, {accumulator, 3}}},
      {"CLAMP", {{element, 0}, {element, 1}, {number, 2}}},
      {"CONCAT", one_number},
      {"CONV2D", convolution},
      {"CONV3D", convolution},
      {"DEPTHWISE_CONV2D", convolution},
      {"FFT2D", {{flag, 0}, {flag, 1}}},
      {"MAXIMUM", one_number},
      {"MAX_POOL2D", {{list, 0}, {list, 1}, {list, 2}, {number, 3}}},
      {"MINIMUM", one_number},
      {"REDUCE_ALL", one_number},
      {"REDUCE_ANY", one_number},
      {"REDUCE_MAX", two_numbers},
      {"REDUCE_MIN", two_numbers},
      {"REDUCE_PRODUCT", one_number},
      {"REDUCE_SUM", one_number},
      {"RESCALE", {{flag, 0}, {number, 1}, {flag, 2}, {flag, 3}, {flag, 4}}},
      {"RESIZE", one_number},
      {"REVERSE", one_number},
      {"RFFT2D", {{flag, 0}}},
      {"TRANSPOSE", {{list, 0}}},
      {"TRANSPOSE_CONV2D", {{list, 0}, {list, 1}, {accumulator, 3}, {flag, 2}}},
  };
  const auto found = attributes.find(op);
  return found != attributes.end() ? &found->second : nullptr;
}

Value decode_literal(Value like, const Shape& shape, io::Bytes data) {
  // Only attributes too long to be valid would be borrowed, so these get an owner of their own.
  const auto copy = std::make_shared<const std::vector<std::byte>>(data.begin(), data.end());
  like.literal = decode_elements(like, shape, {*copy, copy});
  like.declared.shape.emplace();
  for (const int64_t size : shape) {
    like.declared.shape->push_back({size});
  }
  return like;
}

Value of_type(ElementType element, Narrow narrow = Narrow::none) {
  return {.declared = {"attribute", element}, .narrow = narrow};
}

template <typename T>
Value scalar_literal(ElementType element, T value) {
  return decode_literal(of_type(element), {}, std::as_bytes(std::span(&value, 1)));
}

Value read_attribute(const FlatTable& table, Attribute attribute, const Value* first_input) {
  const auto [form, field] = attribute;
  switch (form) {
  case Form::list: {
    const io::Bytes data = table.bytes(field, sizeof(int32_t));
    return decode_literal(of_type(ElementType::i32), {std::ssize(data) / 4}, data);
  }
  case Form::number:
    return scalar_literal(ElementType::i32, table.scalar<int32_t>(field));
  case Form::flag:
    return scalar_literal(ElementType::boolean, table.scalar<uint8_t>(field));
  case Form::accumulator:
    return scalar_literal(ElementType::i32, accumulator_number(table.scalar<uint32_t>(field)));
  case Form::element:
    require(first_input != nullptr, "it has no input");
    return decode_literal(of_type(first_input->declared.element, first_input->narrow), {},
                          table.bytes(field));
  }
  fail_internal("an attribute has no form");
}

} // namespace

std::vector<Value> read_flat_attributes(std::string_view op, const std::optional<FlatTable>& table,
                                        const Value* first_input) {
  std::vector<Value> values;
  if (const std::vector<Attribute>* const attributes = find_attributes(op)) {
    require(table.has_value(), "its attributes are missing, or are those of another operator");
    for (const Attribute& attribute : *attributes) {
      values.push_back(read_attribute(*table, attribute, first_input));
    }
  }
  return values;
}

} // namespace sennit::import::tosa
