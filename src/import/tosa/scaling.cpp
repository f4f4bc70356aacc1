// The rounded product needs 64 bits, which vector units and GPUs are slow at. Here it is taken from
// the two halves of a 32-bit product, which they do have, and mostly from the upper one alone.
#include "import/tosa/scaling.hpp"

#include "import/tosa/frame.hpp"

#include <algorithm>

namespace sennit::import::tosa {
namespace {

using kernel::Expr;
using kernel::Exprs;
using enum ElementType;

constexpr int64_t word_bits = 32;

/// Numbers for element code: part of it if they are all equal, and otherwise an operand.
class Parameters {
public:
  using Reader = std::function<Expr(const Exprs&)>;

  Parameters(graph::Builder& builder, NodeId input, Shape shape)
      : builder_(builder), shape_(std::move(shape)), operands_{input} {}

  const NodeIds& operands() const { return operands_; }

  template <typename Change = std::identity>
  Reader add(Integers values, Change change = {}) {
    std::ranges::transform(values, values.begin(), change);
    if (std::ranges::count(values, values[0]) == std::ssize(values)) {
      return [value = values[0]](const Exprs& x) { return x[0].builder->as({i32}, value); };
    }
    operands_.push_back(builder_.constant(table_of(values, shape_)));
    return [position = operands_.size() - 1](const Exprs& x) { return x[position]; };
  }

private:
  graph::Builder& builder_;
  Shape shape_;
  NodeIds operands_;
};

/// Scales a centered value, and adds the result's zero point.
using Scale = std::function<Expr(Expr value, const Exprs& operands)>;

/// Back ends know this form as one instruction, or as two for a vector.
Expr upper_half(Expr a, Expr b) {
  return convert((convert(a, i64) * convert(b, i64)) >> word_bits, i32);
}

/// The top two bits of the product's lower half, from 0 to 3.
Expr quarters(Expr a, Expr b) {
  return bit_cast(bit_cast(a * b, u32) >> (word_bits - 2), i32);
}

/// What the first of two roundings adds to `quarters`: 1, or -1 for a negative value.
Expr nudge(Expr value) {
  return (value >> (word_bits - 1)) | 1;
}

/// For shifts above 32, where the lower half matters only for what a first rounding carries.
Scale by_upper_half(const Scaling& scaling, Parameters& parameters) {
  const auto multiplier = parameters.add(scaling.multipliers);
  const auto to_halves = parameters.add(scaling.shifts, [](int64_t s) { return s - 33; });
  return [=, &scaling](Expr value, const Exprs& x) {
    Expr upper = upper_half(value, multiplier(x));
    if (scaling.rounds_twice) {
      upper = upper + ((quarters(value, multiplier(x)) + nudge(value)) >> 2);
    }
    return ((upper >> to_halves(x)) + (1 + 2 * scaling.output_zero_point)) >> 1;
  };
}

/// Values are limited to this many bits and a sign, to leave room for two more.
constexpr int64_t limited_bits = 29;

/// Whether the result saturates before the value reaches that limit.
bool saturates_early(const Scaling& scaling) {
  const int64_t levels = highest(scaling.target).to_integer() - lowest(scaling.target).to_integer();
  for (size_t i = 0; i < scaling.shifts.size(); ++i) {
    if ((scaling.multipliers[i] << limited_bits >> scaling.shifts[i]) <= levels + 1) {
      return false;
    }
  }
  return true;
}

/// For two roundings, which happen only at shifts from 32 on. With the value raised by two bits,
/// the upper half holds the bit at which the first one happens.
Scale by_raised_upper_half(const Scaling& scaling, Parameters& parameters) {
  constexpr int64_t dropped_bits = word_bits - 2;
  const auto multiplier = parameters.add(scaling.multipliers);
  const auto shift = parameters.add(scaling.shifts, [](int64_t s) { return s - dropped_bits; });
  const auto offset = parameters.add(scaling.shifts, [&](int64_t s) {
    return 1 + (2 * scaling.output_zero_point + 1) * (int64_t{1} << (s - dropped_bits - 1));
  });
  // After a rectifier the zero point is the least result, and how negatives round is moot.
  const bool is_rectified = scaling.output_zero_point == lowest(scaling.target).to_integer();
  return [=](Expr value, const Exprs& x) {
    constexpr int64_t limit = int64_t{1} << limited_bits;
    const Expr raised = minimum(maximum(value, -limit), limit - 1) << 2;
    const Expr sum = upper_half(raised, multiplier(x)) + offset(x);
    return (is_rectified ? sum : sum + ((value >> (word_bits - 1)) << 1)) >> shift(x);
  };
}

/// A shift below 32 becomes 32, for which the bound on the value leaves just enough room.
Scale by_both_halves(const Scaling& scaling, Parameters& parameters) {
  const auto multiplier = parameters.add(scaling.multipliers);
  const auto raise =
      parameters.add(scaling.shifts, [](int64_t s) { return word_bits - std::min(s, word_bits); });
  const auto to_halves =
      parameters.add(scaling.shifts, [](int64_t s) { return std::max(s, word_bits) - word_bits; });
  const auto nudged = parameters.add(
      scaling.shifts, [&](int64_t s) { return scaling.rounds_twice && s >= word_bits ? -1 : 0; });
  return [=, &scaling](Expr value, const Exprs& x) {
    const Expr raised = value << raise(x);
    const Expr below = quarters(raised, multiplier(x)) + (nudge(value) & nudged(x));
    const Expr halves = ((upper_half(raised, multiplier(x)) << 1) + (below >> 1)) >> to_halves(x);
    return ((halves + 1) >> 1) + scaling.output_zero_point;
  };
}

Scale in_64_bits(const Scaling& scaling, Parameters& parameters) {
  const auto multiplier = parameters.add(scaling.multipliers);
  const auto to_halves = parameters.add(scaling.shifts, [](int64_t s) { return s - 1; });
  return [=, &scaling](Expr value, const Exprs& x) {
    const Expr product = convert(value, i64) * convert(multiplier(x), i64);
    const Expr halves = product >> convert(to_halves(x), i64);
    return convert((halves + 1) >> 1, i32) + scaling.output_zero_point;
  };
}

/// For an input of at most 16 bits, which then keeps the bound of 32-bit multipliers.
void widen_multipliers(Scaling& scaling) {
  constexpr int64_t added_bits = 16;
  // Any greater shift gives 0, as this one does.
  constexpr int64_t greatest_shift = 46;
  for (size_t i = 0; i < scaling.shifts.size(); ++i) {
    scaling.multipliers[i] <<= added_bits;
    scaling.shifts[i] = std::min(scaling.shifts[i], greatest_shift) + added_bits;
  }
  scaling.has_16_bit_multipliers = false;
}

/// The same factors with longer shifts, short of those that round twice. This loosens the bound on
/// the value, which Khronos's sample breaks by scaling with 4 / 2^2.
void lengthen_shifts(Scaling& scaling) {
  for (size_t i = 0; i < scaling.shifts.size(); ++i) {
    while (scaling.shifts[i] < word_bits - 1 && scaling.multipliers[i] < (1 << (word_bits - 2))) {
      scaling.multipliers[i] *= 2;
      ++scaling.shifts[i];
    }
  }
}

Scale choose_scale(Scaling& scaling, Parameters& parameters) {
  if (scaling.has_16_bit_multipliers) {
    return in_64_bits(scaling, parameters);
  }
  lengthen_shifts(scaling);
  const int64_t least_shift = std::ranges::min(scaling.shifts);
  if (scaling.rounds_twice && least_shift >= word_bits && saturates_early(scaling)) {
    return by_raised_upper_half(scaling, parameters);
  }
  return least_shift > word_bits ? by_upper_half(scaling, parameters)
                                 : by_both_halves(scaling, parameters);
}

} // namespace

NodeId rescale(graph::Builder& builder, NodeId input, Scaling scaling, ElementType element) {
  if (scaling.has_16_bit_multipliers && size_of(scaling.source) <= 2) {
    widen_multipliers(scaling);
  }
  Parameters parameters(builder, input, scaling.shape);
  const Scale scale = choose_scale(scaling, parameters);
  return elementwise(builder, "rescale", parameters.operands(), [&](const Exprs& x) {
    const Expr given = bit_cast(x[0], scaling.source);
    const Expr value = convert(given, scaling.source == i64 ? i64 : i32) - scaling.input_zero_point;
    return convert(saturate(scale(value, x), scaling.target), element);
  });
}

Expr saturate(Expr value, ElementType range) {
  return range == value.type().element
             ? value
             : minimum(maximum(value, lowest(range).to_integer()), highest(range).to_integer());
}

} // namespace sennit::import::tosa
