#include "vectorize/lane_pattern.hpp"

#include "kernel/operations.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace sennit::vectorize {

using namespace kernel;

namespace {

using Found = std::optional<LanePattern>;

/// Products of two offsets or factors below this cannot overflow.
constexpr int offset_bits = 24;
/// An index that is more operations than this from its lanes has no pattern. It bounds the
/// recursion.
constexpr int longest_derivation = 256;

int bits_of(Expr integer) {
  return static_cast<int>(8 * size_of(integer.type().element));
}

bool is_flat(const LanePattern& pattern) {
  return pattern.lowest() == pattern.highest();
}

/// A small constant in every lane. One with its top bit set counts as negative.
std::optional<int64_t> small_constant(const LanePattern& pattern) {
  const std::optional<Scalar> known = pattern.base.builder->constant_of(pattern.base);
  if (!known || !is_flat(pattern)) {
    return std::nullopt;
  }
  const int spare = 64 - bits_of(pattern.base);
  const int64_t number = static_cast<int64_t>(known->bits << spare) >> spare;
  constexpr int64_t limit = int64_t{1} << offset_bits;
  return number > -limit && number < limit ? std::optional(number) : std::nullopt;
}

/// Whether the pattern holds without wrapping around.
Expr holds_exactly(const LanePattern& pattern) {
  Builder& builder = *pattern.base.builder;
  const ElementType element = pattern.base.type().element;
  Expr result = pattern.holds;
  if (pattern.highest() > 0) {
    result = result & (pattern.base <= builder.constant(highest(element)) - pattern.highest());
  }
  if (pattern.lowest() < 0) {
    result = result & (pattern.base >= builder.constant(lowest(element)) - pattern.lowest());
  }
  return result;
}

/// Whether `less` or `less_equal` holds between all lanes of `a` and all of `b`.
Expr compare_all(Op op, const LanePattern& a, const LanePattern& b) {
  const Expr exact_a = holds_exactly(a);
  const Expr exact = exact_a & holds_exactly(b);
  return exact & a.base.builder->apply(op, {a.base + a.highest(), b.base + b.lowest()});
}

LanePattern with_offsets(LanePattern pattern, const std::function<int64_t(int64_t)>& change) {
  std::ranges::transform(pattern.offsets, pattern.offsets.begin(), change);
  return pattern;
}

LanePattern scaled(LanePattern pattern, int64_t factor) {
  pattern.base = pattern.base * factor;
  return with_offsets(std::move(pattern), [&](int64_t offset) { return offset * factor; });
}

LanePattern summed(Op op, LanePattern a, const LanePattern& b) {
  a.base = a.base.builder->apply(op, {a.base, b.base});
  a.holds = a.holds & b.holds;
  for (size_t lane = 0; lane < a.offsets.size(); ++lane) {
    a.offsets[lane] += op == Op::add ? b.offsets[lane] : -b.offsets[lane];
  }
  return a;
}

/// A quotient or a remainder. The guess is that the first lane starts a multiple of a small
/// divisor, or that the lanes do not cross one of a large divisor.
Found divided(Op op, LanePattern a, Expr divisor) {
  Builder& builder = *divisor.builder;
  const std::optional<Scalar> known = builder.constant_of(divisor);
  const bool is_small = known && known->bits <= static_cast<uint64_t>(a.highest());
  if (a.lowest() < 0 || (is_small && !std::has_single_bit(known->bits))) {
    return std::nullopt;
  }
  a.holds = holds_exactly(a);
  if (is_signed(a.base.type().element)) {
    a.holds = a.holds & (a.base >= 0);
  }
  const Expr rest = a.base % divisor;
  a.base = builder.apply(op, {a.base, divisor});
  const auto period = is_small ? static_cast<int64_t>(known->bits) : a.highest() + 1;
  a.holds = a.holds & (divisor > 0);
  a.holds = a.holds & (is_small ? equal(rest, 0) : rest + a.highest() < divisor);
  return with_offsets(std::move(a), [&](int64_t offset) {
    return op == Op::divide ? offset / period : offset % period;
  });
}

/// The low bits of `a`, or all but those.
Found with_bits(const LanePattern& a, int64_t bits) {
  const int64_t divisor = bits < 0 ? -bits : bits + 1;
  const Found rest = std::has_single_bit(static_cast<uint64_t>(divisor))
                         ? divided(Op::remainder, a, a.base.builder->as(a.base.type(), divisor))
                         : std::nullopt;
  return rest && bits < 0 ? summed(Op::subtract, a, *rest) : rest;
}

/// `b` is the same in all lanes, and `a` is not.
Found with_uniform(Op op, LanePattern a, const LanePattern& b) {
  a.holds = a.holds & b.holds;
  const std::optional<int64_t> number = small_constant(b);
  const bool shifts =
      number && *number >= 0 && *number < std::min(offset_bits, bits_of(a.base) - 1);
  switch (op) {
  case Op::multiply:
    return number ? Found(scaled(a, *number)) : std::nullopt;
  case Op::shift_left:
    return shifts ? Found(scaled(a, int64_t{1} << *number)) : std::nullopt;
  case Op::shift_right:
    return shifts ? divided(Op::divide, a, b.base.builder->as(b.base.type(), 1) << b.base)
                  : std::nullopt;
  case Op::divide:
  case Op::remainder:
    return divided(op, a, b.base);
  case Op::bit_and:
    return number ? with_bits(a, *number) : std::nullopt;
  case Op::minimum:
  case Op::maximum:
    a.holds =
        op == Op::minimum ? compare_all(Op::less_equal, a, b) : compare_all(Op::less_equal, b, a);
    return a;
  default:
    return std::nullopt;
  }
}

Found combined(Op op, const LanePattern& a, const LanePattern& b) {
  if (op == Op::add || op == Op::subtract) {
    return summed(op, a, b);
  }
  if (is_flat(a) && is_flat(b)) {
    return LanePattern{a.base.builder->apply(op, {a.base, b.base}), a.offsets, a.holds & b.holds};
  }
  if (is_flat(b)) {
    return with_uniform(op, a, b);
  }
  const bool commutes =
      op == Op::multiply || op == Op::bit_and || op == Op::minimum || op == Op::maximum;
  return commutes && is_flat(a) ? with_uniform(op, b, a) : std::nullopt;
}

class Finder {
public:
  explicit Finder(Builder& builder) : builder_(builder) {}

  Found find(Expr expr) {
    if (const auto known = found_.find(expr.value.id); known != found_.end()) {
      return known->second;
    }
    const std::optional<Op> op = builder_.op_of(expr);
    const bool may_have_one = op && is_integer(expr.type().element) && depth_ < longest_derivation;
    ++depth_;
    const Found result = may_have_one ? derive(*op, expr) : std::nullopt;
    --depth_;
    const int64_t limit = int64_t{1} << std::min(offset_bits, bits_of(expr) - 2);
    Found& entry = found_[expr.value.id];
    if (result && result->lowest() > -limit && result->highest() < limit) {
      entry = *result;
    }
    return entry;
  }

  /// Whether all lanes surely are `wanted`.
  Expr all_are(Expr mask, bool wanted) {
    const std::optional<Op> op = builder_.op_of(mask);
    const auto operand = [&](size_t position) { return builder_.operand_of(mask, *op, position); };
    if (is_vector(mask) && op == Op::bit_not) {
      return all_are(operand(0), !wanted);
    }
    if (is_vector(mask) && op == (wanted ? Op::bit_and : Op::bit_or) && --splits_left_ >= 0) {
      const Expr first = all_are(operand(0), wanted);
      return first & all_are(operand(1), wanted);
    }
    if (is_vector(mask) && (op == Op::less || op == Op::less_equal)) {
      const Found a = find(operand(0));
      const Found b = a ? find(operand(1)) : std::nullopt;
      if (b && (is_flat(*a) || is_flat(*b))) {
        return wanted ? compare_all(*op, *a, *b)
                      : compare_all(op == Op::less ? Op::less_equal : Op::less, *b, *a);
      }
    }
    if (op == Op::splat) {
      return wanted ? operand(0) : ~operand(0);
    }
    return ~any(wanted ? ~mask : mask);
  }

private:
  Found derive(Op op, Expr expr) {
    const Type type = expr.type();
    const auto operand = [&](size_t position) { return builder_.operand_of(expr, op, position); };
    LanePattern plain{{}, std::vector<int64_t>(type.lanes), flag(builder_, true)};
    if (op == Op::constant || op == Op::splat) {
      plain.base = op == Op::splat ? operand(0) : extract(expr, 0);
      return plain;
    }
    if (op == Op::lane_index) {
      plain.base = builder_.as(type.with_lanes(1), 0);
      std::iota(plain.offsets.begin(), plain.offsets.end(), 0);
      return plain;
    }
    const bool casts =
        op == Op::convert || (op == Op::bit_cast && operand(0).type().lanes == type.lanes);
    Found a =
        casts || describe(op).op_class == OpClass::arithmetic ? find(operand(0)) : std::nullopt;
    if (!a) {
      return std::nullopt;
    }
    if (casts) {
      a->holds = bits_of(expr) > bits_of(a->base) ? holds_exactly(*a) : a->holds;
      a->base = convert(a->base, type.element);
      return a;
    }
    if (describe(op).least_operands == 1) {
      return op == Op::negate ? Found(scaled(*a, -1)) : std::nullopt;
    }
    const Found b = find(operand(1));
    return b ? combined(op, *a, *b) : std::nullopt;
  }

  Builder& builder_;
  std::map<uint32_t, Found> found_;
  int depth_ = 0;
  /// Beyond so many parts, one test of the vector is cheaper.
  int splits_left_ = 8;
};

} // namespace

int64_t LanePattern::lowest() const {
  return std::ranges::min(offsets);
}

int64_t LanePattern::highest() const {
  return std::ranges::max(offsets);
}

std::optional<int64_t> LanePattern::stride() const {
  const auto is_uneven = [&](int64_t a, int64_t b) { return b - a != offsets[1]; };
  return std::ranges::adjacent_find(offsets, is_uneven) == offsets.end() ? std::optional(offsets[1])
                                                                         : std::nullopt;
}

std::optional<LanePattern> find_pattern(Expr integers) {
  return Finder(*integers.builder).find(integers);
}

Expr surely_all(Expr mask) {
  return Finder(*mask.builder).all_are(mask, true);
}

} // namespace sennit::vectorize
