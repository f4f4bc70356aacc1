// What a tape learns from comparisons, and from sizes that are taken for plain numbers.
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/tape.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

namespace sennit {
namespace {

constexpr int64_t nominal_symbol = 512;
/// Estimates saturate here, so that cost models need not fear an overflow.
constexpr double largest_estimate = 0x1p40;
/// In descriptions, atoms that are nested more deeply are left out.
constexpr int deepest_description = 3;

} // namespace

void Tape::guard(Size a, Size b, bool by_equality) {
  const std::unique_lock lock = take_turn();
  if (range_of(a).most < range_of(b).least || range_of(b).most < range_of(a).least ||
      !compared_.insert({{a.term_, b.term_, a.value_, b.value_}, by_equality}).second) {
    return;
  }
  std::optional<Polynomial> difference =
      multiply_add(polynomial_of(b), {{{}, -1}}, polynomial_of(a));
  if (!difference) {
    difference = polynomial_of(b - a);
  }
  const auto [least, most] = range_of(*difference);
  if (least == most || least > 0 || most < (by_equality ? 0 : 1)) {
    return;
  }
  // Comparisons that differ by a factor or a constant go to one guard.
  const auto [factor, primitive, constant] = Factored(*difference);
  if (by_equality && constant % factor != 0) {
    return;
  }
  Replay::Guard& guard = guard_of(primitive);
  if (by_equality && a.value_ != b.value_) {
    guard.excluded.push_back(-constant / factor);
  } else if (by_equality) {
    guard.least = guard.most = -constant / factor;
    replace_an_atom(*multiply_add(primitive, {{{}, 1}}, {{{}, -guard.least}}));
  } else {
    // The difference changes its sign between this value of `primitive` and the next.
    const int64_t numerator = factor > 0 ? -constant : constant - 1;
    const int64_t last = numerator / std::abs(factor) - (numerator % factor < 0 ? 1 : 0);
    if (terms_[guard.term].value > last) {
      guard.least = std::max(guard.least, last + 1);
    } else {
      guard.most = std::min(guard.most, last);
    }
  }
}

Replay::Guard& Tape::guard_of(const Polynomial& polynomial) {
  // The sum fits, even if its parts wrap around.
  uint64_t value = 0;
  for (const auto& [monomial, coefficient] : polynomial) {
    auto product = static_cast<uint64_t>(coefficient);
    for (const uint32_t number : monomial) {
      product *= static_cast<uint64_t>(atoms_[number].value);
    }
    value += product;
  }
  const uint32_t term = intern(polynomial, static_cast<int64_t>(value)).term_;
  return guards_.try_emplace(term, term).first->second;
}

/// The latest that occurs only once, by itself, with a coefficient of 1 or -1.
void Tape::replace_an_atom(const Polynomial& zero) {
  std::map<uint32_t, int, std::greater<>> uses;
  for (const auto& [monomial, coefficient] : zero) {
    for (const uint32_t number : monomial) {
      // A term that was too long to settle could make a cycle.
      if (atoms_[number].replacement) {
        return;
      }
      uses[number] += monomial.size() == 1 && std::abs(coefficient) == 1 ? 1 : 2;
    }
  }
  const auto lone = std::ranges::find(uses, 1, [](const auto& entry) { return entry.second; });
  if (lone != uses.end()) {
    const Monomial atom{lone->first};
    atoms_[lone->first].replacement = multiply_add({{atom, 1}}, {{{}, -zero.at(atom)}}, zero);
    ++replacements_;
  }
}

int64_t Tape::estimate(Formula formula, bool is_typical) {
  const std::unique_lock lock = take_turn();
  if (formula.term == 0) {
    return formula.value;
  }
  double sum = 0;
  for (const auto& [monomial, coefficient] : polynomial_of(size_of(formula))) {
    auto product = static_cast<double>(coefficient);
    for (const uint32_t number : monomial) {
      product *= static_cast<double>(estimate_atom(number, is_typical));
    }
    sum += product;
  }
  return static_cast<int64_t>(std::clamp(sum, -largest_estimate, largest_estimate));
}

int64_t Tape::estimate_atom(uint32_t number, bool is_typical) {
  std::optional<int64_t>& known = atoms_[number].estimates.at(is_typical ? 1 : 0);
  const Atom& atom = atoms_[number];
  if (!known && atom.op) {
    known = Size::try_compute(*atom.op, estimate(atom.left, is_typical),
                              estimate(atom.right, is_typical))
                .value_or(1);
  } else if (!known && is_typical) {
    const int64_t low = int64_t{1}
                        << (std::bit_width(static_cast<uint64_t>(atom.value)) - 1) / 2 * 2;
    Replay::Guard& guard = guard_of({{{number}, 1}});
    guard.least = std::max(guard.least, low);
    guard.most = std::min(guard.most, 4 * low - 1);
    known = 2 * low;
  }
  return known.value_or(nominal_symbol);
}

void Tape::pin(std::initializer_list<Size> sizes) const {
  const std::unique_lock lock = take_turn();
  std::set<uint32_t> seen;
  std::vector<uint32_t> pending;
  std::ranges::transform(sizes, std::back_inserter(pending), &Size::term_);
  while (!pending.empty()) {
    const Polynomial& polynomial = terms_[pending.back()].polynomial;
    pending.pop_back();
    for (const auto& [monomial, coefficient] : polynomial) {
      for (const uint32_t number : monomial) {
        if (seen.insert(number).second) {
          pending.insert(pending.end(), {atoms_[number].left.term, atoms_[number].right.term});
        }
      }
    }
  }
  throw Pinned{{seen.begin(), seen.lower_bound(symbol_names_.size())}};
}

std::string Tape::describe(Formula formula, int depth) const {
  if (formula.term == 0 || depth > deepest_description) {
    return formula.term == 0 ? text(formula.value) : "...";
  }
  constexpr std::array<std::string_view, 6> names{"add",      "subtract", "multiply",
                                                  "quotient", "min",      "max"};
  std::string sum;
  for (const auto& [monomial, coefficient] : std::views::reverse(terms_[formula.term].polynomial)) {
    std::vector<std::string> factors(std::abs(coefficient) == 1 && !monomial.empty() ? 0 : 1,
                                     text(std::abs(coefficient)));
    for (const uint32_t number : monomial) {
      const Atom& atom = atoms_[number];
      factors.push_back(atom.op ? text(names.at(static_cast<size_t>(*atom.op)), '(',
                                       describe(atom.left, depth + 1), ", ",
                                       describe(atom.right, depth + 1), ')')
                                : symbol_names_[number]);
    }
    sum += text(sum.empty() ? (coefficient < 0 ? "-" : "") : (coefficient < 0 ? " - " : " + "),
                join(factors, " * "));
  }
  return sum;
}

Replay Tape::finish() const {
  Replay::Code code;
  code.atoms.assign(atoms_.begin(), atoms_.end());
  code.term_count = terms_.size();
  for (const Term& term : std::span(terms_).subspan(1)) {
    code.terms.push_back(std::ssize(term.polynomial));
    for (const auto& [monomial, coefficient] : term.polynomial) {
      code.terms.insert(code.terms.end(), {coefficient, std::ssize(monomial)});
      code.terms.insert(code.terms.end(), monomial.begin(), monomial.end());
    }
  }
  for (auto [term, guard] : guards_) {
    std::ranges::sort(guard.excluded);
    guard.excluded.erase(std::ranges::unique(guard.excluded).begin(), guard.excluded.end());
    std::erase_if(guard.excluded,
                  [&](int64_t value) { return value < guard.least || value > guard.most; });
    guard.name = describe({0, term}, 0);
    code.guards.push_back(std::move(guard));
  }
  return Replay(std::move(code));
}

} // namespace sennit
