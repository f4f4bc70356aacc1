// Small codes packed into the bits of words, and GGUF's blocks of such codes with their scale.
#include "import/onnx/operators.hpp"
#include "ops/for_each_index.hpp"

#include <array>
#include <bit>
#include <limits>

namespace sennit::import::onnx {
namespace {

using ops::Array;
using ops::Arrays;
using enum ElementType;

/// The codes along an axis are the digits of numbers, whose bits follow each other without gaps.
struct Packing {
  size_t axis = 0;
  int64_t radix = 0;
  /// What each digit of a number counts for.
  Integers weights;
  int64_t number_bits = 0;
  int64_t word_bits = 0;

  int64_t digits() const { return std::ssize(weights); }
  int64_t words_for(int64_t codes) const {
    const int64_t numbers = codes == 0 ? 0 : (codes - 1) / digits() + 1;
    return checked_add(checked_multiply(numbers, number_bits), word_bits - 1) / word_bits;
  }
};

Packing read_packing(Call& call, ElementType word) {
  require(word == u8 || word == u32, "expected words of u8 or u32, found ", word);
  const std::optional<int64_t> bits = call.attribute<int64_t>("bits");
  const std::optional<int64_t> radix = call.attribute<int64_t>("radix");
  const std::optional<int64_t> digits = call.attribute<int64_t>("group_size");
  require(bits ? !radix && !digits : radix && digits,
          "expected either 'bits', or 'radix' and 'group_size'");
  require(!bits || (*bits >= 1 && *bits <= 8), "'bits' must be from 1 to 8");
  Packing packing{
      .axis = resolve_axis(call.integer("axis", -1), call.builder().shape(call.input(0)).size()),
      .radix = bits ? int64_t{1} << *bits : radix.value_or(0),
      .word_bits = 8 * static_cast<int64_t>(size_of(word))};
  require(packing.radix >= 2 && packing.radix <= 256 && digits.value_or(1) > 0,
          "'radix' must be from 2 to 256, and 'group_size' positive");
  int64_t power = 1;
  while (packing.digits() < digits.value_or(1)) {
    require(power <= std::numeric_limits<int64_t>::max() / packing.radix,
            "a group does not fit into 63 bits");
    packing.weights.push_back(power);
    power *= packing.radix;
  }
  packing.number_bits = std::bit_width(static_cast<uint64_t>(power - 1));
  return packing;
}

/// Field `index` of `width` bits, out of a stream of pieces that have `piece_width` bits each.
/// Higher bits are left in.
Expr read_field(Expr index, int64_t width, int64_t piece_width,
                const std::function<Expr(Expr)>& piece) {
  kernel::Builder& code = *index.builder;
  const Expr start = index * width;
  const auto add_piece = [&](Expr number, const Exprs& field) {
    const Expr place = start / piece_width + number;
    const Expr shift = place * piece_width - start;
    const Expr bits = piece(place);
    return Exprs{field[0] |
                 select(shift < 0, bits >> -shift, select(shift < width, bits << shift, 0))};
  };
  return code.loop(0, divide_up(width, piece_width) + 1, 1, {code.index(0)}, add_piece)[0];
}

/// The element that `at` names but for its place along `axis`, or zero beyond the end.
Expr load_along(const Array& array, Exprs at, size_t axis, Expr place) {
  at[axis] = clamped(place, array.extent(axis));
  return select(place < array.extent(axis), convert(array.load(at), i64), 0);
}

NodeIds pack(Call& call) {
  constexpr int64_t code_of_u8 = 2;
  Builder& builder = call.builder();
  const NodeId input = call.input(0);
  require(element_of(builder, input) == u8, "expected codes of u8");
  TensorType type{element_of_code(call.integer("output_type", code_of_u8)), builder.shape(input)};
  const Packing packing = read_packing(call, type.element);
  type.shape[packing.axis] = packing.words_for(type.shape[packing.axis]);
  return ops::for_each_index(builder, "pack", type.shape, [&](Arrays& arrays, const Exprs& at) {
    const Array codes = arrays.read(input);
    const auto number = [&](Expr place) {
      Expr sum = arrays.code().index(0);
      for (int64_t digit = 0; digit < packing.digits(); ++digit) {
        const Expr value = load_along(codes, at, packing.axis, place * packing.digits() + digit);
        sum = sum + value * packing.weights[digit];
      }
      return sum;
    };
    const Expr word = read_field(at[packing.axis], packing.word_bits, packing.number_bits, number);
    arrays.write(type).store(at, convert(word, type.element));
  });
}

NodeIds unpack(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = call.input(0);
  const Packing packing = read_packing(call, element_of(builder, input));
  const int64_t count = call.scalar_input(1).to_integer();
  TensorType type{u8, builder.shape(input)};
  require(count >= 0 && packing.words_for(count) == type.shape[packing.axis],
          type.shape[packing.axis], " words do not hold ", count, " codes");
  type.shape[packing.axis] = count;
  const NodeId weights = list_constant(builder, i64, packing.weights);
  const uint64_t mask = (uint64_t{1} << packing.number_bits) - 1;
  return ops::for_each_index(builder, "unpack", type.shape, [&](Arrays& arrays, const Exprs& at) {
    const Array words = arrays.read(input);
    const Expr position = at[packing.axis];
    const Expr number =
        read_field(position / packing.digits(), packing.number_bits, packing.word_bits,
                   [&](Expr place) { return load_along(words, at, packing.axis, place); });
    const Expr weight = arrays.read(weights).load({position % packing.digits()});
    arrays.write(type).store(at, convert((number & mask) / weight % packing.radix, u8));
  });
}

constexpr int64_t block_elements = 32;

/// A block holds a scale, perhaps an f16 to add, perhaps a fifth bit for each code, and the codes.
struct BlockFormat {
  int64_t bytes = 0;
  int code_bits = 4;
  bool has_addend = false;
  /// What each code stands for, if not for itself less the middle code.
  std::optional<std::array<int64_t, 16>> levels;
  /// Whether the scale is one byte, an exponent, and not an f16.
  bool has_exponent = false;
};

BlockFormat read_block_format(Call& call) {
  constexpr std::array<int64_t, 16> uneven{-127, -104, -83, -65, -49, -35, -22, -10,
                                           1,    13,   25,  38,  53,  69,  89,  113};
  constexpr std::array<int64_t, 16> fp4{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
  return call.choice<BlockFormat>("format", {{"gguf:q4_0", {18}},
                                             {"gguf:q4_1", {20, 4, true}},
                                             {"gguf:q5_0", {22, 5}},
                                             {"gguf:q5_1", {24, 5, true}},
                                             {"gguf:q8_0", {34, 8}},
                                             {"gguf:q8_1", {36, 8}},
                                             {"gguf:iq4_nl", {18, 4, false, uneven}},
                                             {"gguf:mxfp4", {17, 4, false, fp4, true}}});
}

/// Written with maps and views alone, so that constant weights are decoded only once.
class Blocks {
public:
  Blocks(Builder& builder, NodeId bytes, const BlockFormat& format)
      : builder_(builder), format_(format), count_(builder.shape(bytes)[0] / format.bytes),
        bytes_(builder.reshape(bytes, {count_, format.bytes})) {}

  /// f32 [blocks, 32]
  NodeId decode() const {
    const NodeId products =
        product_of(builder_, levels(), format_.has_exponent ? power() : half(0));
    return format_.has_addend ? sum_of(builder_, products, half(2)) : products;
  }

private:
  NodeId bytes(int64_t first, int64_t count = 1) const {
    return builder_.convert(builder_.slice(bytes_, 1, first, count), i32);
  }

  NodeId half(int64_t first) const {
    return builder_.map("half", {bytes(first), bytes(first + 1)}, [](const Exprs& x) {
      return convert(bit_cast(convert(x[0] | (x[1] << 8), u16), f16), f32);
    });
  }

  /// 2^(exponent - 128), which for the lowest two is a denormal number.
  NodeId power() const {
    return builder_.map("power_of_two", {bytes(0)}, [](const Exprs& x) {
      return bit_cast(select(x[0] < 2, (x[0] + 1) << 21, (x[0] - 1) << 23), f32);
    });
  }

  /// Splits bytes into fields of `bits`, the lowest first, which follow along axis `place`.
  NodeId fields(NodeId packed, int bits, size_t place) const {
    const NodeId numbers = builder_.convert(positions(builder_, 8 / bits, 3 - place), i32);
    const NodeId split =
        builder_.map("field", {with_axis(builder_, packed, place), numbers},
                     [&](const Exprs& x) { return (x[0] >> (x[1] * bits)) & ((1 << bits) - 1); });
    return builder_.reshape(split, {count_, block_elements});
  }

  NodeId codes() const {
    const int64_t nibbles = format_.bytes - block_elements / 2;
    const NodeId low = fields(bytes(nibbles, block_elements / 2), 4, 1);
    if (format_.code_bits == 4) {
      return low;
    }
    return builder_.map("fifth_bit", {low, fields(bytes(nibbles - 4, 4), 1, 2)},
                        [](const Exprs& x) { return x[0] | (x[1] << 4); });
  }

  NodeId levels() const {
    if (format_.code_bits == 8) {
      return builder_.map("level", {bytes(format_.bytes - block_elements, block_elements)},
                          [](const Exprs& x) { return convert(convert(x[0], i8), f32); });
    }
    return builder_.map("level", {codes()}, [&](const Exprs& x) {
      if (!format_.levels) {
        return convert(x[0] - (format_.has_addend ? 0 : 1 << (format_.code_bits - 1)), f32);
      }
      Integers table(kernel::lookup_entries);
      std::ranges::transform(*format_.levels, table.begin(),
                             [](int64_t level) { return level + 128; });
      return convert(lookup(x[0], table) - 128, f32);
    });
  }

  Builder& builder_;
  BlockFormat format_;
  int64_t count_;
  NodeId bytes_;
};

NodeIds dequantize_blocks(Call& call) {
  Builder& builder = call.builder();
  const Shape shape = required(call.attribute<Integers>("shape"), "shape");
  const ElementType element = element_of_code(call.integer("output_dtype", 1));
  require(is_float(element) && element_of(builder, call.input(0)) == u8,
          "expected bytes, and a type of floats for the result");
  required(call.attribute<std::string>("format"), "format");
  const BlockFormat format = read_block_format(call);
  require(!shape.empty() && shape.back() % block_elements == 0, "the rows of ", shape,
          " do not divide into blocks of ", block_elements);
  require_shape(builder, call.input(0),
                {checked_multiply(element_count(shape) / block_elements, format.bytes)}, "x");
  const NodeId decoded = Blocks(builder, call.input(0), format).decode();
  return {builder.convert(builder.reshape(decoded, shape), element)};
}

} // namespace

OperatorTable packing_operators() {
  return {{"DequantizePacked", dequantize_blocks}, {"Pack", pack}, {"Unpack", unpack}};
}

} // namespace sennit::import::onnx
