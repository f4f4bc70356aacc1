#include "backend/vulkan/emit/word_pairs.hpp"

#include "backend/vulkan/emit/control.hpp"
#include "base/error.hpp"
#include "kernel/operations.hpp"

namespace sennit::vulkan {

using kernel::Op;
using enum ElementType;

WordPairs::Pair WordPairs::split(Id value) {
  const Ids words = scalars_.split(value, u32, 2);
  return {words[0], words[1]};
}

Id WordPairs::join(Pair pair) {
  return scalars_.join({pair.low, pair.high}, u32);
}

Id WordPairs::on_words(Op op, const Ids& operands) {
  return scalars_.apply(op, u32, operands);
}

Id WordPairs::on_pairs(Op op, const Ids& operands) {
  return scalars_.apply(op, u64, operands);
}

Id WordPairs::one_if(Id condition) {
  return on_words(Op::select, {condition, scalars_.word(1), scalars_.word(0)});
}

Id WordPairs::is_negative(Id value) {
  return scalars_.apply(Op::less, i32, {split(value).high, scalars_.word(0)});
}

Id WordPairs::negated_if(Id condition, Id value) {
  return on_pairs(Op::select, {condition, on_pairs(Op::negate, {value}), value});
}

Id WordPairs::less(Pair a, Pair b, ElementType high_word) {
  return scalars_.apply(Op::select, boolean,
                        {on_words(Op::equal, {a.high, b.high}), on_words(Op::less, {a.low, b.low}),
                         scalars_.apply(Op::less, high_word, {a.high, b.high})});
}

WordPairs::Pair WordPairs::multiply(Pair a, Pair b) {
  const Id word = scalars_.type(u32);
  const Id lows = writer_.compute(
      spv::Op::OpUMulExtended, writer_.type(spv::Op::OpTypeStruct, {word, word}), {a.low, b.low});
  const auto half = [&](Word which) {
    return writer_.compute(spv::Op::OpCompositeExtract, word, {lows, which});
  };
  const Id crossed = on_words(
      Op::add, {on_words(Op::multiply, {a.low, b.high}), on_words(Op::multiply, {a.high, b.low})});
  return {half(0), on_words(Op::add, {half(1), crossed})};
}

// What crosses from one word to the other moves in two steps, since no shift may be by 32.

WordPairs::Pair WordPairs::shift_left(Pair a, Id count) {
  const Id within = on_words(Op::bit_and, {count, scalars_.word(31)});
  const Id crossing =
      on_words(Op::shift_right, {on_words(Op::shift_right, {a.low, scalars_.word(1)}),
                                 on_words(Op::bit_xor, {within, scalars_.word(31)})});
  const Id low = on_words(Op::shift_left, {a.low, within});
  const Id high = on_words(Op::bit_or, {on_words(Op::shift_left, {a.high, within}), crossing});
  const Id is_short = on_words(Op::equal, {within, count});
  return {on_words(Op::select, {is_short, low, scalars_.word(0)}),
          on_words(Op::select, {is_short, high, low})};
}

WordPairs::Pair WordPairs::shift_right(Pair a, Id count, ElementType high_word) {
  const Id within = on_words(Op::bit_and, {count, scalars_.word(31)});
  const Id crossing =
      on_words(Op::shift_left, {on_words(Op::shift_left, {a.high, scalars_.word(1)}),
                                on_words(Op::bit_xor, {within, scalars_.word(31)})});
  const Id high = scalars_.apply(Op::shift_right, high_word, {a.high, within});
  const Id low = on_words(Op::bit_or, {on_words(Op::shift_right, {a.low, within}), crossing});
  const Id fill = high_word == i32
                      ? scalars_.apply(Op::shift_right, i32, {a.high, scalars_.word(31)})
                      : scalars_.word(0);
  const Id is_short = on_words(Op::equal, {within, count});
  return {on_words(Op::select, {is_short, low, high}),
          on_words(Op::select, {is_short, high, fill})};
}

Ids WordPairs::divide(Id dividend, Id divisor) {
  const Pair a = split(dividend);
  const Pair b = split(divisor);
  const Id zero = scalars_.word(0);
  const Id pair = scalars_.type(u64);
  const auto of_words = [&] {
    return Ids{join({on_words(Op::divide, {a.low, b.low}), zero}),
               join({on_words(Op::remainder, {a.low, b.low}), zero})};
  };
  // Each round moves one bit of the dividend into the remainder, and one of the quotient after it.
  const auto round = [&](const Ids& state) {
    const Id bits = state[0];
    const Id rest = state[1];
    const auto doubled = [&](Id value, Id next_bit) {
      return on_pairs(Op::add, {on_pairs(Op::add, {value, value}), join({one_if(next_bit), zero})});
    };
    const Id widened = doubled(rest, is_negative(bits));
    const Id fits = scalars_.apply(
        Op::bit_or, boolean, {is_negative(rest), on_pairs(Op::less_equal, {divisor, widened})});
    return Ids{doubled(bits, fits),
               on_pairs(Op::select, {fits, on_pairs(Op::subtract, {widened, divisor}), widened}),
               on_words(Op::add, {state[2], scalars_.word(1)})};
  };
  const auto bit_by_bit = [&] {
    const Ids last = emit_while(
        writer_, {pair, pair, scalars_.type(u32)}, {dividend, scalars_.constant({u64, 0}), zero},
        [&](const Ids& state) { return on_words(Op::less, {state[2], scalars_.word(64)}); }, round);
    return Ids{last[0], last[1]};
  };
  const Id are_words = on_words(Op::equal, {on_words(Op::bit_or, {a.high, b.high}), zero});
  return emit_selection(writer_, are_words, {pair, pair}, of_words, bit_by_bit);
}

Id WordPairs::apply(Op op, ElementType element, const Ids& operands) {
  const Id first = operands.front();
  const Id second = operands.back();
  const Pair a = split(first);
  const Pair b = split(second);
  const ElementType high_word = element == i64 ? i32 : u32;
  const auto is_not = [&](Id condition) {
    return scalars_.apply(Op::bit_not, boolean, {condition});
  };
  switch (op) {
  case Op::add: {
    const Id low = on_words(op, {a.low, b.low});
    const Id carry = one_if(on_words(Op::less, {low, a.low}));
    return join({low, on_words(op, {on_words(op, {a.high, b.high}), carry})});
  }
  case Op::subtract: {
    const Id borrow = one_if(on_words(Op::less, {a.low, b.low}));
    return join(
        {on_words(op, {a.low, b.low}), on_words(op, {on_words(op, {a.high, b.high}), borrow})});
  }
  case Op::negate:
    return on_pairs(Op::subtract, {scalars_.constant({u64, 0}), first});
  case Op::absolute:
    return negated_if(is_negative(first), first);
  case Op::multiply:
    return join(multiply(a, b));
  case Op::divide:
    if (element == u64) {
      return divide(first, second)[0];
    }
    return negated_if(
        is_negative(on_pairs(Op::bit_xor, operands)),
        divide(apply(Op::absolute, i64, {first}), apply(Op::absolute, i64, {second}))[0]);
  case Op::remainder:
    return divide(first, second)[1];
  case Op::bit_and:
  case Op::bit_or:
  case Op::bit_xor:
  case Op::bit_not:
    return scalars_.apply(op, u32, operands, 2);
  case Op::shift_left:
    return join(shift_left(a, b.low));
  case Op::shift_right:
    return join(shift_right(a, b.low, high_word));
  case Op::equal:
    return scalars_.apply(Op::bit_and, boolean,
                          {on_words(op, {a.low, b.low}), on_words(op, {a.high, b.high})});
  case Op::not_equal:
    return is_not(on_pairs(Op::equal, operands));
  case Op::less:
    return less(a, b, high_word);
  case Op::less_equal:
    return is_not(less(b, a, high_word));
  case Op::minimum:
    return on_pairs(Op::select, {less(a, b, high_word), first, second});
  case Op::maximum:
    return on_pairs(Op::select, {less(a, b, high_word), second, first});
  default:
    fail_internal("pairs of words have no ", describe(op).name);
  }
}

Id WordPairs::to_float(Id magnitude, ElementType element) {
  const Pair words = split(magnitude);
  const auto real = [&](Id word) { return scalars_.convert(word, u32, element); };
  if (element == f64) {
    const Id upper = scalars_.apply(
        Op::multiply, f64, {real(words.high), scalars_.constant(Scalar::from_double(f64, 0x1p32))});
    return scalars_.apply(Op::add, f64, {upper, real(words.low)});
  }
  // The 32 leading bits round as all would, if the last of them stands for those that follow.
  const Id leading_bit = writer_.call(GLSLstd450FindUMsb, scalars_.type(u32), {words.high});
  const Id dropped = on_words(Op::add, {leading_bit, scalars_.word(1)});
  const Pair kept = shift_right(words, dropped, u32);
  const Id is_inexact = on_pairs(Op::not_equal, {join(shift_left(kept, dropped)), magnitude});
  const Id exponent = on_words(Op::add, {dropped, scalars_.word(127)});
  const Id scale =
      scalars_.reinterpret({on_words(Op::shift_left, {exponent, scalars_.word(23)})}, u32, f32)[0];
  return scalars_.apply(Op::multiply, f32,
                        {real(on_words(Op::bit_or, {kept.low, one_if(is_inexact)})), scale});
}

Id WordPairs::from_float(Id magnitude, ElementType element) {
  const auto times = [&](Id value, double factor) {
    return scalars_.apply(Op::multiply, element,
                          {value, scalars_.constant(Scalar::from_double(element, factor))});
  };
  const Id upper = scalars_.apply(Op::floor, element, {times(magnitude, 0x1p-32)});
  const Id lower = scalars_.apply(Op::subtract, element, {magnitude, times(upper, 0x1p32)});
  return join({scalars_.convert(lower, element, u32), scalars_.convert(upper, element, u32)});
}

Id WordPairs::convert(Id value, ElementType source, ElementType target) {
  if (is_float(source)) {
    const Id is_below = scalars_.apply(Op::less, source, {value, scalars_.constant({source, 0})});
    return negated_if(is_below, from_float(scalars_.apply(Op::absolute, source, {value}), source));
  }
  if (is_float(target)) {
    if (source == u64) {
      return to_float(value, target);
    }
    const Id size = to_float(apply(Op::absolute, i64, {value}), target);
    return scalars_.apply(Op::select, target,
                          {is_negative(value), scalars_.apply(Op::negate, target, {size}), size});
  }
  if (scalars_.is_paired(source)) {
    return scalars_.convert(split(value).low, u32, target);
  }
  const Id low = scalars_.convert(value, source, u32);
  return join({low, is_signed(source)
                        ? scalars_.apply(Op::shift_right, i32, {low, scalars_.word(31)})
                        : scalars_.word(0)});
}

} // namespace sennit::vulkan
