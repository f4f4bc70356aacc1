#include "base/replay.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <set>

namespace sennit {

using std::int64_t;

namespace {

/// Bounds this far out come from the limits on a tensor, and would bury the others.
constexpr int64_t far = int64_t{1} << 20;

void describe(const Replay::Guard& guard, std::vector<std::string>& lines) {
  const auto& [term, least, most, excluded, name] = guard;
  if (least == most) {
    lines.push_back(text(name, " == ", least));
  } else if (least > -far || most < far) {
    lines.push_back(
        text(least > -far ? text(least, " <= ") : "", name, most < far ? text(" <= ", most) : ""));
  }
  if (!excluded.empty()) {
    lines.push_back(text(name, " != ", join(excluded)));
  }
}

} // namespace

bool Replay::Guard::allows(int64_t value) const {
  return value >= least && value <= most && std::ranges::count(excluded, value) == 0;
}

const Replay::Guard* Replay::run(std::span<const int64_t> symbols,
                                 std::vector<int64_t>& terms) const {
  terms.assign(code_.term_count, 0);
  std::vector<int64_t> atoms;
  atoms.reserve(code_.atoms.size());
  const auto value_of = [&](Formula formula) {
    return formula.term == 0 ? formula.value : terms[formula.term];
  };
  auto word = code_.terms.begin();
  auto guard = code_.guards.begin();
  for (std::uint32_t term = 1; term < code_.term_count; ++term) {
    while (atoms.size() < code_.atoms.size() && code_.atoms[atoms.size()].first_term <= term) {
      const Atom& atom = code_.atoms[atoms.size()];
      const std::optional<int64_t> value =
          atom.op ? Size::try_compute(*atom.op, value_of(atom.left), value_of(atom.right))
                  : symbols[atoms.size()];
      if (!value) {
        terms.clear();
        return nullptr;
      }
      atoms.push_back(*value);
    }
    int64_t sum = 0;
    bool fits = true;
    for (int64_t monomials = *word++; monomials > 0; --monomials) {
      int64_t product = *word++;
      for (int64_t factors = *word++; factors > 0; --factors) {
        fits = !__builtin_mul_overflow(product, atoms[*word++], &product) && fits;
      }
      fits = !__builtin_add_overflow(sum, product, &sum) && fits;
    }
    const bool is_guarded = guard != code_.guards.end() && guard->term == term;
    if (!fits || sum <= -vast || sum >= vast || (is_guarded && !guard->allows(sum))) {
      terms.clear();
      return is_guarded ? &*guard : nullptr;
    }
    guard += is_guarded ? 1 : 0;
    terms[term] = sum;
  }
  return nullptr;
}

std::optional<Valuation> Replay::operator()(std::span<const int64_t> symbols) const {
  if (symbols.empty()) {
    return Valuation();
  }
  std::vector<int64_t> terms;
  run(symbols, terms);
  return terms.empty() ? std::nullopt : std::optional(Valuation(std::move(terms)));
}

std::vector<std::string> Replay::conditions(std::span<const int64_t> symbols) const {
  constexpr int64_t nearby = 32;
  std::set<const Guard*> failed;
  std::vector<int64_t> terms;
  for (size_t i = 0; i < symbols.size(); ++i) {
    std::vector<int64_t> probe(symbols.begin(), symbols.end());
    const auto try_value = [&](int64_t value) {
      probe[i] = std::max<int64_t>(value, 2);
      failed.insert(run(probe, terms));
    };
    for (int64_t step = -nearby; step <= nearby; ++step) {
      try_value(symbols[i] + step);
    }
    for (int64_t value = 2; value < far; value *= 2) {
      try_value(value);
    }
  }
  failed.erase(nullptr);
  std::vector<std::string> lines;
  for (const Guard* guard : failed) {
    describe(*guard, lines);
  }
  return lines;
}

} // namespace sennit
