// The arithmetic of terms.
#include "base/tape.hpp"

#include "base/arithmetic.hpp"

#include <algorithm>
#include <atomic>

namespace sennit {
namespace {

/// A plan with more is not worth keeping open.
constexpr size_t most_terms = 1 << 18;

/// Bounds are reckoned in this, and a bound that leaves `Replay::vast` is no bound.
using Wide = __int128;

int64_t floor_quotient(int64_t a, int64_t b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

} // namespace

Tape::Tape() : terms_(1) {
  static std::atomic<uint32_t> issued{0};
  serial_ = ++issued;
}

Size Tape::add_symbol(int64_t value, std::string name, bool may_be_zero) {
  Atom& atom = atoms_.emplace_back();
  atom.first_term = terms_.size();
  atom.value = value;
  atom.range = {may_be_zero ? 0 : least_symbol, greatest_symbol};
  if (may_be_zero) {
    atom.estimates = {0, 0};
  }
  symbol_names_.push_back(std::move(name));
  return intern({{{static_cast<uint32_t>(atoms_.size() - 1)}, 1}}, value);
}

Valuation Tape::traced() const {
  const std::unique_lock lock = take_turn();
  std::vector<int64_t> values(terms_.size());
  std::ranges::transform(terms_, values.begin(), &Term::value);
  return Valuation(std::move(values));
}

Size Tape::size_of(Formula formula) const {
  Size size = formula.value;
  size.term_ = formula.term;
  size.tape_ = formula.term != 0 ? serial_ : 0;
  return size;
}

Polynomial Tape::polynomial_of(Size size) const {
  if (size.term_ != 0) {
    return terms_[size.term_].polynomial;
  }
  return size.value_ != 0 ? Polynomial{{{}, size.value_}} : Polynomial();
}

Tape::Range Tape::range_of(Size size) const {
  return size.term_ != 0 ? terms_[size.term_].range : Range{size.value_, size.value_};
}

Tape::Range Tape::range_of(const Polynomial& polynomial) const {
  // Far enough out to stay so in any sum.
  constexpr Wide infinite = Wide{1} << 100;
  const auto times = [](Wide a, int64_t b) -> Wide {
    if (a == 0 || b == 0) {
      return 0;
    }
    const bool is_bounded =
        a > -Replay::vast && a < Replay::vast && a * b > -Replay::vast && a * b < Replay::vast;
    return is_bounded ? a * b : ((a < 0) == (b < 0) ? infinite : -infinite);
  };
  Wide least = 0;
  Wide most = 0;
  for (const auto& [monomial, coefficient] : polynomial) {
    std::pair<Wide, Wide> part{coefficient, coefficient};
    for (const uint32_t number : monomial) {
      const auto [low, high] = atoms_[number].range;
      part = std::minmax({times(part.first, low), times(part.first, high), times(part.second, low),
                          times(part.second, high)});
    }
    least +=
        part.first == infinite ? Replay::vast : part.first * (part.first == -infinite ? 32 : 1);
    most +=
        part.second == -infinite ? -Replay::vast : part.second * (part.second == infinite ? 32 : 1);
  }
  const auto bound = [](Wide value) {
    return static_cast<int64_t>(std::clamp<Wide>(value, -Replay::vast, Replay::vast));
  };
  return {bound(least), bound(most)};
}

Size Tape::intern(Polynomial polynomial, int64_t value) {
  if (polynomial.empty() || polynomial.rbegin()->first.empty()) {
    return value;
  }
  const auto [entry, is_new] = term_numbers_.try_emplace(polynomial, terms_.size());
  const Size size = size_of({value, entry->second});
  if (is_new) {
    const Range range = range_of(polynomial);
    terms_.push_back({std::move(polynomial), value, range, size});
  }
  return size;
}

Size Tape::add_atom(Op op, Size a, Size b, int64_t value) {
  const Range left = range_of(a);
  const Range right = range_of(b);
  Range range;
  if (op == Op::divide) {
    range = {std::max<int64_t>(left.least, 0) / right.most,
             left.most / std::max<int64_t>(right.least, 1)};
  } else if (op == Op::minimum || op == Op::maximum) {
    range = {Size::compute(op, left.least, right.least), Size::compute(op, left.most, right.most)};
  } else if (op != Op::subtract && left.least >= 0 && right.least >= 0) {
    range.least = 0;
  }
  if (range.least == range.most) {
    return value;
  }
  atoms_.push_back(
      {{op, {a.value_, a.term_}, {b.value_, b.term_}, static_cast<uint32_t>(terms_.size())},
       value,
       range});
  return intern({{{static_cast<uint32_t>(atoms_.size() - 1)}, 1}}, value);
}

Size Tape::apply(Op op, Size a, Size b) {
  const std::unique_lock lock = take_turn();
  const std::pair key{Operands{a.term_, b.term_, a.value_, b.value_}, op};
  if (const auto found = results_.find(key); found != results_.end()) {
    return found->second;
  }
  const std::optional<int64_t> value = Size::try_compute(op, a.value_, b.value_);
  if (!value || *value <= -Replay::vast || *value >= Replay::vast || terms_.size() > most_terms) {
    pin({a, b});
  }
  return results_[key] = derive(op, a, b, *value);
}

Size Tape::derive(Op op, Size a, Size b, int64_t value) {
  if (op == Op::divide) {
    return divide(a, b, value);
  }
  const Polynomial left = polynomial_of(a);
  std::optional<Polynomial> result =
      op == Op::multiply ? multiply_add({}, left, polynomial_of(b))
                         : multiply_add(left, {{{}, op == Op::add ? 1 : -1}}, polynomial_of(b));
  if (op != Op::minimum && op != Op::maximum) {
    return result ? intern(std::move(*result), value) : add_atom(op, a, b, value);
  }
  const Range difference = result ? range_of(*result) : Range{};
  const bool is_less = difference.most <= 0 || range_of(a).most <= range_of(b).least;
  if (is_less || difference.least >= 0 || range_of(b).most <= range_of(a).least) {
    return is_less == (op == Op::minimum) ? a : b;
  }
  return add_atom(op, a, b, value);
}

Size Tape::divide(Size a, Size b, int64_t value) {
  if (b < 0) {
    return -(a / (0 - b));
  }
  if (b == 0) {
    pin({a, b});
  }
  if (const std::optional<Size> quotient = a.exact_quotient(b)) {
    return *quotient;
  }
  if (a < 0) {
    return -(-a / b);
  }
  // The constant part decides alone what is left over, if the divisor goes into all other parts.
  // So rounding up a multiple gives itself.
  const int64_t constant = polynomial_of(a)[{}];
  if (b.term_ == 0 || constant == -1) {
    if (const std::optional<Size> whole = (a - constant).exact_quotient(b)) {
      return *whole + floor_quotient(constant, b.value_);
    }
  }
  // The quotient is a constant if the remainder is in range at every shape.
  const std::optional<Polynomial> rest =
      multiply_add(polynomial_of(a), {{{}, -value}}, polynomial_of(b));
  const std::optional<Polynomial> room =
      rest ? multiply_add(polynomial_of(b), {{{}, -1}}, *rest) : std::nullopt;
  if (rest && room && range_of(*rest).least >= 0 && range_of(*room).least > 0) {
    return value;
  }
  return add_atom(Op::divide, a, b, value);
}

std::optional<Size> Tape::exact_quotient(Size a, Size b) {
  const std::unique_lock lock = take_turn();
  const auto [entry, is_new] = quotients_.try_emplace({a.term_, b.term_, a.value_, b.value_});
  if (is_new && b != 0) {
    if (std::optional<Polynomial> quotient = divide_exactly(polynomial_of(a), polynomial_of(b))) {
      entry->second = intern(std::move(*quotient), a.value_ / b.value_);
    }
  }
  return entry->second;
}

Size Tape::settle(Size size) {
  const std::unique_lock lock = take_turn();
  if (terms_[size.term_].replacements == replacements_) {
    return terms_[size.term_].settled;
  }
  const Polynomial one{{{}, 1}};
  std::optional<Polynomial> sum = Polynomial();
  for (const auto& [monomial, coefficient] : terms_[size.term_].polynomial) {
    std::optional<Polynomial> product = Polynomial{{{}, coefficient}};
    for (const uint32_t atom : monomial) {
      product = product ? multiply_add({}, *product,
                                       atoms_[atom].replacement.value_or(Polynomial{{{atom}, 1}}))
                        : std::nullopt;
    }
    sum = sum && product ? multiply_add(std::move(*sum), *product, one) : std::nullopt;
  }
  Size settled = sum ? intern(std::move(*sum), size.value_) : size;
  // A replacement may hold atoms that were replaced later.
  if (settled.term_ != size.term_ && settled.term_ != 0) {
    settled = settle(settled);
  }
  terms_[size.term_].replacements = replacements_;
  return terms_[size.term_].settled = settled;
}

} // namespace sennit
