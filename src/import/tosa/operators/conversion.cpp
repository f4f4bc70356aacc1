// CAST and RESCALE.
#include "import/tosa/operators.hpp"
#include "import/tosa/scaling.hpp"

#include <algorithm>

namespace sennit::import::tosa {
namespace {

using enum ElementType;

constexpr int64_t least_shift = 2;

NodeIds cast(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = call.tensor("input");
  const Frame frame(builder, {input});
  const ElementType target = call.result_element();
  const bool rounds = is_float(builder[input].type.element) && is_integer(target);
  const auto to_nearest = [&](const kernel::Exprs& x) { return convert(round_even(x[0]), target); };
  return {frame.leave(rounds ? builder.map("round", {frame.enter(input)}, to_nearest)
                             : builder.convert(frame.enter(input), target))};
}

bool rounds_twice(const Call& call) {
  enum Mode : int64_t { single = 1, inexact, twice };
  if (call.container() == Container::spirv && call.scalar("rounding_mode").bits == 0) {
    return false;
  }
  const int64_t mode = call.choice("rounding_mode", twice);
  if (mode == inexact) {
    fail_unsupported("'rounding_mode' asks for EXT-INEXACTROUND, which is not supported");
  }
  return mode == twice;
}

/// The zero point of the input or of the output, in the type that that side's bits stand for.
Scalar read_zero_point(const Call& call, const std::string& side, ElementType element) {
  Scalar point{element, call.scalar(side + "_zp").bits};
  if (call.flag(side + "_unsigned")) {
    require(size_of(point.type) <= 2, "'", side, "_unsigned' needs 8 or 16 bits, got ", point.type);
    point.type = point.type == i8 ? u8 : u16;
  }
  const bool is_middle = point.type == u16 && point.bits == 0x8000;
  require(point.bits == 0 || size_of(point.type) == 1 || is_middle, "'", side, "_zp' is ",
          point.to_integer(), ", but must be 0", point.type == u16 ? " or 32768" : "", " for ",
          point.type);
  return point;
}

void require_signs(ElementType source, ElementType target) {
  require(is_signed(source) || is_signed(target), "the input and the output are both unsigned");
  const bool has_unsigned = !is_signed(source) || !is_signed(target);
  require(!has_unsigned || std::max(size_of(source), size_of(target)) <= 2,
          "an unsigned side needs 8 or 16 bits on the other, but it goes from ", source, " to ",
          target);
}

/// TOSA's shifts start at 2. A shorter one is lengthened, where the multiplier has the room.
void lengthen_short_shifts(Scaling& scaling) {
  const int64_t greatest = highest(scaling.has_16_bit_multipliers ? i16 : i32).to_integer();
  for (size_t i = 0; i < scaling.shifts.size(); ++i) {
    if (int64_t& shift = scaling.shifts[i]; shift < least_shift) {
      scaling.multipliers[i] <<= least_shift - shift;
      require(scaling.multipliers[i] <= greatest, "'shift' holds ", shift, ", expected at least ",
              least_shift);
      shift = least_shift;
    }
  }
}

NodeIds lower_rescale(const Call& call) {
  const NodeId input = call.tensor("input");
  const Shape shape = call.builder().shape(input);
  const Scalar from = read_zero_point(call, "input", call.builder()[input].type.element);
  const Scalar to = read_zero_point(call, "output", call.result_element());
  require_signs(from.type, to.type);

  const bool is_per_channel = call.flag("per_channel");
  require(!is_per_channel || !shape.empty(), "'per_channel' needs an input with an axis");
  const int64_t channels = is_per_channel ? shape.back() : 1;
  Scaling scaling{.shape = is_per_channel ? Shape{channels} : Shape{},
                  .multipliers = call.integers("multiplier", channels, 0),
                  .shifts = call.integers("shift", channels,
                                          call.container() == Container::spirv ? 0 : least_shift),
                  .has_16_bit_multipliers = !call.flag("scale32"),
                  .rounds_twice = rounds_twice(call),
                  .source = from.type,
                  .target = to.type,
                  .input_zero_point = from.to_integer(),
                  .output_zero_point = to.to_integer()};
  const ElementType multipliers = call.builder().type(call.tensor("multiplier")).element;
  const ElementType expected = scaling.has_16_bit_multipliers ? i16 : i32;
  require(multipliers == expected, "'multiplier' holds ", multipliers, ", but 'scale32' says ",
          expected);
  require(expected == i16 || from.type != i64, "'scale32' does not go with an input of i48");
  require(expected == i32 || !scaling.rounds_twice, "double rounding needs 'scale32'");
  lengthen_short_shifts(scaling);
  const int64_t greatest_shift = std::ranges::max(scaling.shifts);
  require(greatest_shift <= 62, "'shift' holds ", greatest_shift, ", expected at most 62");
  return {rescale(call.builder(), input, scaling, call.result_element())};
}

} // namespace

OperatorTable conversion_operators() {
  constexpr std::string_view casts =
      "bool i8, bool i16, bool i32, "
      "i8 bool, i8 i16, i8 i32, i8 f16, i8 bf16, i8 f32, "
      "i16 bool, i16 i8, i16 i32, i16 f16, i16 bf16, i16 f32, "
      "i32 bool, i32 i8, i32 i16, i32 f16, i32 bf16, i32 f32, "
      "f8e4m3 f16, f8e4m3 bf16, f8e4m3 f32, f8e5m2 f16, f8e5m2 bf16, f8e5m2 f32, "
      "f16 i8, f16 i16, f16 i32, f16 f8e4m3, f16 f8e5m2, f16 f32, "
      "bf16 i8, bf16 i16, bf16 i32, bf16 f8e4m3, bf16 f8e5m2, bf16 f32, "
      "f32 i8, f32 i16, f32 i32, f32 f8e4m3, f32 f8e5m2, f32 f16, f32 bf16";
  constexpr std::string_view rescales = "i8 i8, i8 i16, i8 i32, i16 i8, i16 i16, i16 i32, "
                                        "i32 i8, i32 i16, i32 i32, i48 i8, i48 i16, i48 i32";
  return {
      {"CAST", {{"input:0 -> 1", casts}, cast}},
      {"RESCALE",
       {{"scale32 rounding_mode per_channel input_unsigned output_unsigned | "
         "input:0 multiplier shift:i8 input_zp:0 output_zp:1 -> 1",
         rescales},
        lower_rescale}},
  };
}

} // namespace sennit::import::tosa
