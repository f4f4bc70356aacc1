// Interval arithmetic on demand, with what was found kept until the facts change.
#include "import/shader/ranges.hpp"

#include "import/shader/types.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::import::shader {
namespace {

using kernel::Op;

/// A search gives up this many operations away, to spare the stack.
constexpr int deepest = 48;
constexpr Range everything{-HUGE_VALL, HUGE_VALL};

long double number_of(Scalar scalar) {
  if (is_float(scalar.type)) {
    return scalar.to_double();
  }
  return is_signed(scalar.type) ? static_cast<long double>(scalar.to_integer()) : scalar.bits;
}

Expr operand(Expr value, size_t position) {
  return value.builder->operand_of(value, *value.builder->op_of(value), position);
}

/// Empty intersections belong to paths that are never taken, for which anything will do.
Range intersection(const Range& a, const Range& b) {
  const Range both{std::max(a.low, b.low), std::min(a.high, b.high)};
  return both.low <= both.high ? both : a;
}

Range truth(bool always, bool never) {
  return {always ? 1.0L : 0.0L, never ? 0.0L : 1.0L};
}

Range product(const Range& a, const Range& b) {
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

/// The least number of all ones that is no less than `number`.
long double all_ones_above(long double number) {
  return number < 1 ? 0 : std::ldexp(1.0L, std::ilogb(number) + 1) - 1;
}

/// The result of an operation on integers or booleans, before it wraps around.
Range combine_exact(Op op, const Range& a, const Range& b, int width) {
  const bool is_constant = b.low == b.high;
  const bool are_natural = a.low >= 0 && b.low >= 0;
  const bool is_equal = is_constant && a == b;
  const bool are_apart = a.high < b.low || b.high < a.low;
  switch (op) {
  case Op::add:
    return {a.low + b.low, a.high + b.high};
  case Op::subtract:
    return {a.low - b.high, a.high - b.low};
  case Op::multiply:
    return product(a, b);
  case Op::divide:
    return is_constant && b.low > 0 ? Range{std::trunc(a.low / b.low), std::trunc(a.high / b.low)}
                                    : everything;
  case Op::remainder:
    return b.low > 0 ? Range{a.low < 0 ? 1 - b.high : 0, b.high - 1} : everything;
  case Op::shift_right:
    return is_constant && b.low >= 0 && b.low < width
               ? Range{std::floor(a.low / std::exp2(b.low)), std::floor(a.high / std::exp2(b.low))}
               : hull(a, {0, 0});
  case Op::minimum:
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  case Op::maximum:
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  case Op::bit_and:
    return is_equal
               ? a
               : Range{0, std::min(a.low < 0 ? HUGE_VALL : a.high, b.low < 0 ? HUGE_VALL : b.high)};
  case Op::bit_or:
  case Op::bit_xor:
    return are_natural ? Range{op == Op::bit_or ? std::max(a.low, b.low) : 0,
                               all_ones_above(std::max(a.high, b.high))}
                       : everything;
  case Op::less:
    return truth(a.high < b.low, a.low >= b.high);
  case Op::less_equal:
    return truth(a.high <= b.low, a.low > b.high);
  case Op::equal:
    return truth(is_equal, are_apart);
  default:
    return truth(are_apart, is_equal);
  }
}

} // namespace

Range range_of(ElementType type) {
  return {number_of(lowest(type)), number_of(highest(type))};
}

Range hull(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Facts common_facts(const Facts& a, const Facts& b) {
  Facts common;
  for (const auto& [id, range] : a) {
    if (const auto other = b.find(id); other != b.end()) {
      common.emplace_hint(common.end(), id, hull(range, other->second));
    }
  }
  return common;
}

Range Ranges::find(Expr value, int depth) {
  if (const auto known = found_.find(value.value.id); known != found_.end()) {
    return known->second;
  }
  const ElementType type = value.type().element;
  Range range = depth < deepest ? derive(value, depth + 1) : everything;
  if (!range_of(type).contains(range)) {
    range = range_of(type);
  }
  for (const Facts* facts : {&bounds_, &facts_}) {
    if (const auto fact = facts->find(value.value.id); fact != facts->end()) {
      range = intersection(range, fact->second);
    }
  }
  return found_[value.value.id] = range;
}

Range Ranges::derive(Expr value, int depth) {
  const auto of = [&](size_t position) { return find(operand(value, position), depth); };
  const auto is_on_floats = [&] { return is_float(operand(value, 0).type().element); };
  const ElementType type = value.type().element;
  switch (const Op op = value.builder->op_of(value).value_or(Op::phi)) {
  case Op::constant: {
    const long double number = number_of(*value.builder->constant_of(value));
    return {number, number};
  }
  case Op::select:
    return hull(of(1), of(2));
  case Op::floor:
    return {std::floor(of(0).low), std::floor(of(0).high)};
  case Op::bit_not:
    return type == ElementType::boolean ? Range{1 - of(0).high, 1 - of(0).low} : everything;
  case Op::convert:
    if (!is_integer(type)) {
      return everything;
    }
    // A NaN becomes zero.
    return is_on_floats() ? hull({std::trunc(of(0).low), std::trunc(of(0).high)}, {0, 0}) : of(0);
  case Op::minimum:
  case Op::maximum:
    // With a NaN these give their second operand.
    if (is_on_floats()) {
      const Range both = hull(of(0), of(1));
      return op == Op::minimum ? Range{both.low, of(1).high} : Range{of(1).low, both.high};
    }
    [[fallthrough]];
  case Op::add:
  case Op::subtract:
  case Op::multiply:
  case Op::divide:
  case Op::remainder:
  case Op::shift_right:
  case Op::bit_and:
  case Op::bit_or:
  case Op::bit_xor:
  case Op::less:
  case Op::less_equal:
  case Op::equal:
  case Op::not_equal:
    return is_on_floats() ? everything : combine_exact(op, of(0), of(1), 8 * size_of(type));
  default:
    return everything;
  }
}

Expr Ranges::fold(Expr value) {
  if (is_float(value.type().element)) {
    return value;
  }
  const auto [low, high] = (*this)(value);
  if (low != high) {
    return value;
  }
  return low < 0 ? value.builder->as(value.type(), static_cast<int64_t>(low))
                 : value.builder->as(value.type(), static_cast<uint64_t>(low));
}

Expr Ranges::is_within(Expr index, int64_t count) {
  const ElementType type = index.type().element;
  const Range range = (*this)(index);
  if (range.high < 0 || count == 0) {
    return index.builder->as(kernel::condition_type, 0);
  }
  if (range.high < count) {
    return fold(index >= 0);
  }
  return fold((range.low >= 0 ? index : convert(index, integer_of_size(size_of(type), false))) <
              count);
}

void Ranges::bound(Expr value, const Range& range) {
  bounds_[value.value.id] = range;
  found_.clear();
}

void Ranges::join(Expr phi, const Exprs& operands, const std::vector<const Facts*>& paths) {
  if (is_float(phi.type().element)) {
    return;
  }
  std::optional<Range> range;
  std::array<std::optional<Facts>, 2> implied;
  for (size_t i = 0; i < operands.size(); ++i) {
    set_facts(*paths[i]);
    const Range own = (*this)(operands[i]);
    range = hull(range.value_or(own), own);
    for (const bool holds : {false, true}) {
      if (phi.type() == kernel::condition_type && (holds ? own.high == 1 : own.low == 0)) {
        set_facts(*paths[i]);
        assume(operands[i], holds);
        implied.at(holds) = common_facts(implied.at(holds).value_or(facts_), facts_);
      }
    }
  }
  bound(phi, *range);
  if (implied[0] && implied[1]) {
    implications_[phi.value.id] = {*implied[0], *implied[1]};
  }
}

void Ranges::set_facts(Facts facts) {
  facts_ = std::move(facts);
  found_.clear();
}

void Ranges::assume(Expr condition, bool holds, int depth) {
  if (const Range known = (*this)(condition); known.low == known.high || depth > deepest) {
    return;
  }
  const Op op = condition.builder->op_of(condition).value_or(Op::phi);
  if (op == Op::bit_not) {
    assume(operand(condition, 0), !holds, depth + 1);
  } else if (op == (holds ? Op::bit_and : Op::bit_or)) {
    assume(operand(condition, 0), holds, depth + 1);
    assume(operand(condition, 1), holds, depth + 1);
  } else if (op == (holds ? Op::equal : Op::not_equal) || op == Op::less || op == Op::less_equal) {
    // From here on, a <= b - gap.
    const Expr a = operand(condition, holds ? 0 : 1);
    const Expr b = operand(condition, holds ? 1 : 0);
    const bool are_equal = op == Op::equal || op == Op::not_equal;
    const int gap = !are_equal && (op == Op::less) == holds ? 1 : 0;
    if (is_integer(a.type().element)) {
      narrow(a, {(*this)(are_equal ? b : a).low, (*this)(b).high - gap});
      narrow(b, {(*this)(a).low + gap, (*this)(are_equal ? a : b).high});
    }
  } else if (const auto implied = implications_.find(condition.value.id);
             implied != implications_.end()) {
    for (const auto& [id, range] : implied->second.at(holds)) {
      Range& fact = facts_.try_emplace(id, range).first->second;
      fact = intersection(fact, range);
    }
  }
  narrow(condition, truth(holds, !holds));
}

void Ranges::narrow(Expr value, const Range& range, int depth) {
  const Range before = (*this)(value);
  const Range after = intersection(before, range);
  if (after == before) {
    return;
  }
  // The builder takes sums apart, so what is learnt of `x + 1` has to reach `x`.
  const std::optional<Op> op = value.builder->op_of(value);
  if ((op == Op::add || op == Op::convert) && depth < deepest) {
    const Expr inner = operand(value, 0);
    const ElementType type = inner.type().element;
    const Range added = op == Op::add ? (*this)(operand(value, 1)) : Range{};
    const Range rest{after.low - added.low, after.high - added.low};
    if (added.low == added.high && is_integer(type) && range_of(type).contains(rest) &&
        size_of(type) <= size_of(value.type().element)) {
      narrow(inner, rest, depth + 1);
    }
  }
  facts_[value.value.id] = after;
  found_.clear();
}

} // namespace sennit::import::shader
