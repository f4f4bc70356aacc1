// The operators that work element by element, each a piece of element code.
#include "import/tosa/operators.hpp"
#include "import/tosa/scaling.hpp"
#include "kernel/math.hpp"

namespace sennit::import::tosa {
namespace {

using enum ElementType;

constexpr std::string_view floats = "f16, bf16, f32";
constexpr std::string_view numbers = "i32, f16, bf16, f32";
constexpr std::string_view integers = "i8, i16, i32";

NodeIds map(const Call& call, const std::string& name, const NodeIds& operands,
            const Builder::ElementCode& code) {
  // Checked here, where the shapes still have the order of axes that the model knows.
  Shape common;
  for (const NodeId operand : operands) {
    common = graph::broadcast_shapes(common, call.builder().shape(operand));
  }
  return {elementwise(call.builder(), name, operands, code)};
}

Lowering of_inputs(const std::string& name, const Builder::ElementCode& code) {
  return [=](const Call& call) { return map(call, name, call.tensors(), code); };
}

Operator unary(const std::string& name, std::string_view types, Expr (*code)(Expr)) {
  return {{"input1:0 -> 0", types}, of_inputs(name, [=](const Exprs& x) { return code(x[0]); })};
}

Operator binary(const std::string& name, std::string_view types,
                const std::function<Expr(Expr, Expr)>& code) {
  return {{"input1:0 input2:0 -> 0", types},
          of_inputs(name, [=](const Exprs& x) { return code(x[0], x[1]); })};
}

Operator comparison(const std::string& name, const std::function<Expr(Expr, Expr)>& code) {
  return {{"input1:0 input2:0 -> bool", numbers}, binary(name, numbers, code).lower};
}

/// `pick` gives its second operand if either is a NaN.
Operator extreme(const std::string& name, Expr (*pick)(kernel::Operand, kernel::Operand)) {
  const auto lower = [=](const Call& call) {
    const NodeIds operands = call.tensors();
    const size_t decisive = call.ignores_nans(operands[0]) ? 1 : 0;
    return map(call, name, operands, [&](const Exprs& x) {
      const Expr picked = pick(x[0], x[1]);
      return is_float(picked.type().element) ? select(equal(x[decisive], x[decisive]), picked, x[0])
                                             : picked;
    });
  };
  return {{"nan_mode | input1:0 input2:0 -> 0", numbers}, lower};
}

NodeIds clamp(const Call& call) {
  const NodeId input = call.tensor("input");
  const double low = call.scalar("min_val").to_double();
  const double high = call.scalar("max_val").to_double();
  require(low <= high, "'min_val' is ", low, " and 'max_val' is ", high,
          ", expected two numbers in order");
  const bool ignores_nans = call.ignores_nans(input);
  return map(call, "clamp", {input}, [&](const Exprs& x) {
    const ElementType element = x[0].type().element;
    if (ignores_nans) {
      return minimum(maximum(x[0], low), high);
    }
    const Expr raised = low == lowest(element).to_double() ? x[0] : maximum(low, x[0]);
    return high == highest(element).to_double() ? raised : minimum(high, raised);
  });
}

NodeIds mul(const Call& call) {
  const NodeIds operands = call.tensors(2);
  const ElementType element = call.builder()[operands[0]].type.element;
  const int64_t shift = call.integers("shift", 1, 0).front();
  const int64_t greatest = element == i32 ? 63 : 0;
  require(shift <= greatest, "'shift' is ", shift, ", expected at most ", greatest, " for ",
          element);
  return map(call, "multiply", operands, [&](const Exprs& x) {
    if (shift == 0) {
      return is_float(element) ? x[0] * x[1] : convert(x[0], i32) * convert(x[1], i32);
    }
    const Expr halves = (convert(x[0], i64) * convert(x[1], i64)) >> (shift - 1);
    return convert((halves + 1) >> 1, i32);
  });
}

NodeIds negate(const Call& call) {
  const int64_t offset = call.zero_point("input1_zp") + call.zero_point("output_zp");
  return map(call, "negate", call.tensors(1), [&](const Exprs& x) {
    const ElementType element = x[0].type().element;
    return is_float(element) ? -x[0]
                             : convert(saturate(offset - convert(x[0], i32), element), element);
  });
}

NodeIds arithmetic_right_shift(const Call& call) {
  const bool rounds = call.flag("round");
  return map(call, "shift_right", call.tensors(), [&](const Exprs& x) {
    const Expr shifted = x[0] >> x[1];
    return rounds ? shifted + select(x[1] > 0, (x[0] >> (x[1] - 1)) & 1, 0) : shifted;
  });
}

Expr logical_right_shift(Expr value, Expr count) {
  const ElementType element = value.type().element;
  const ElementType bits = element == i8 ? u8 : element == i16 ? u16 : u32;
  return bit_cast(bit_cast(value, bits) >> bit_cast(count, bits), element);
}

Expr count_leading_zeros(Expr value) {
  Expr rest = bit_cast(value, u32);
  Expr count = value.builder->as(rest.type(), 32);
  for (int step = 16; step > 0; step /= 2) {
    const Expr has_more = not_equal(rest >> step, 0);
    count = select(has_more, count - step, count);
    rest = select(has_more, rest >> step, rest);
  }
  return bit_cast(count - rest, i32);
}

NodeIds table_of_bytes(const Call& call, NodeId input) {
  const Integers table = call.integers("table", kernel::lookup_entries);
  Integers by_bits;
  for (size_t bits = 0; bits < table.size(); ++bits) {
    by_bits.push_back(table[bits ^ 0x80] & 0xff);
  }
  return map(call, "table", {input},
             [&](const Exprs& x) { return convert(lookup(convert(x[0], i32), by_bits), i8); });
}

/// The upper 9 bits of the input pick two neighbours, and the lower 7 interpolate between them.
NodeIds interpolated_table(const Call& call, NodeId input) {
  constexpr int64_t segments = 512;
  constexpr int fraction_bits = 7;
  const Integers table = call.integers("table", segments + 1);
  // Both ends of a segment share a word, so that one gather fetches them.
  Integers ends;
  for (int64_t i = 0; i < segments; ++i) {
    ends.push_back(table[i + 1] * 0x10000 + (table[i] & 0xffff));
  }
  Builder& builder = call.builder();
  const Frame frame(builder, {input});
  input = frame.enter(input);
  const NodeId indices = builder.map(
      "segment", {input}, [](const Exprs& x) { return (x[0] >> fraction_bits) + segments / 2; });
  const NodeId picked = builder.gather(builder.constant(table_of(ends, {segments})), indices, 0);
  return {frame.leave(builder.map("interpolate", {picked, input}, [](const Exprs& x) {
    const Expr start = (x[0] << 16) >> 16;
    const Expr fraction = convert(x[1], i32) & ((1 << fraction_bits) - 1);
    return (start << fraction_bits) + ((x[0] >> 16) - start) * fraction;
  }))};
}

NodeIds table(const Call& call) {
  const NodeId input = call.tensor("input1");
  return call.result_element() == i8 ? table_of_bytes(call, input)
                                     : interpolated_table(call, input);
}

} // namespace

OperatorTable element_operators() {
  const auto complement = [](Expr x) { return ~x; };
  return {
      {"ABS", unary("absolute", numbers, kernel::absolute)},
      {"BITWISE_NOT", unary("not", integers, complement)},
      {"CEIL", unary("ceiling", floats, kernel::ceiling)},
      {"CLZ", unary("leading_zeros", "i32", count_leading_zeros)},
      {"COS", unary("cos", floats, kernel::cos)},
      {"ERF", unary("erf", floats, kernel::erf)},
      {"EXP", unary("exp", floats, kernel::exp)},
      {"FLOOR", unary("floor", floats, kernel::floor)},
      {"LOG", unary("log", floats, kernel::log)},
      {"LOGICAL_NOT", unary("not", "bool", complement)},
      {"RECIPROCAL", unary("reciprocal", floats, [](Expr x) { return 1 / x; })},
      {"RSQRT", unary("rsqrt", floats, [](Expr x) { return 1 / square_root(x); })},
      {"SIGMOID", unary("sigmoid", floats, kernel::sigmoid)},
      {"SIN", unary("sin", floats, kernel::sin)},
      {"TANH", unary("tanh", floats, kernel::tanh)},

      {"ADD", binary("add", numbers, std::plus{})},
      {"BITWISE_AND", binary("and", integers, std::bit_and{})},
      {"BITWISE_OR", binary("or", integers, std::bit_or{})},
      {"BITWISE_XOR", binary("xor", integers, std::bit_xor{})},
      {"INTDIV", binary("divide", "i32", std::divides{})},
      {"LOGICAL_AND", binary("and", "bool", std::bit_and{})},
      {"LOGICAL_LEFT_SHIFT", binary("shift_left", integers, [](Expr a, Expr b) { return a << b; })},
      {"LOGICAL_OR", binary("or", "bool", std::bit_or{})},
      {"LOGICAL_RIGHT_SHIFT", binary("shift_right", integers, logical_right_shift)},
      {"LOGICAL_XOR", binary("xor", "bool", std::bit_xor{})},
      {"POW", binary("pow", floats, kernel::pow)},
      {"SUB", binary("subtract", numbers, std::minus{})},

      {"EQUAL", comparison("equal", kernel::equal)},
      {"GREATER", comparison("greater", std::greater{})},
      {"GREATER_EQUAL", comparison("greater_equal", std::greater_equal{})},
      {"MAXIMUM", extreme("maximum", kernel::maximum)},
      {"MINIMUM", extreme("minimum", kernel::minimum)},

      {"ARITHMETIC_RIGHT_SHIFT",
       {{"round | input1:0 input2:0 -> 0", integers}, arithmetic_right_shift}},
      {"CLAMP",
       {{"min_val:0 max_val:0 nan_mode | input:0 -> 0", "i8, i16, f16, bf16, f32"}, clamp}},
      {"MUL",
       {{"input1:0 input2:0 shift:i8 -> 1",
         "i8 i32, i16 i32, i32 i32, f16 f16, bf16 bf16, f32 f32"},
        mul}},
      {"NEGATE",
       {{"input1:0 input1_zp:0 output_zp:0 -> 0", "i8, i16, i32, f16, bf16, f32"}, negate}},
      {"SELECT",
       {{"input1:bool input2:0 input3:0 -> 0", "bool, i8, i16, i32, f16, bf16, f32"},
        of_inputs("select", [](const Exprs& x) { return select(x[0], x[1], x[2]); })}},
      {"TABLE", {{"input1:0 table:0 -> 1", "i8 i8, i16 i32"}, table}},
  };
}

} // namespace sennit::import::tosa
