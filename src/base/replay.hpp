// A finished tape. For another shape it gives all the numbers of its plan, or says that the plan
// does not fit.
#pragma once

#include "base/size.hpp"

#include <span>

namespace sennit {

/// Threads may share it.
class Replay {
public:
  /// No term is this large, or this far below zero.
  static constexpr std::int64_t vast = std::int64_t{1} << 62;

  /// A variable of the terms: a symbol, or an operation that a polynomial cannot express.
  struct Atom {
    /// Absent for a symbol, whose number is that of the atom. A quotient has positive operands.
    std::optional<Size::Op> op;
    Formula left;
    Formula right;
    /// The terms before this one do not use it.
    std::uint32_t first_term = 0;
  };

  /// The values of a term for which planning would take the course that it took.
  struct Guard {
    std::uint32_t term = 0;
    std::int64_t least = -vast;
    std::int64_t most = vast;
    std::vector<std::int64_t> excluded;
    /// Of the term, for people.
    std::string name;

    bool allows(std::int64_t value) const;
  };

  /// A tape as plain data. Saved models hold it, so its meaning must not change.
  struct Code {
    std::vector<Atom> atoms;
    /// For each term from 1 on, its count of monomials. Each of those is a coefficient, a count of
    /// atoms, and their numbers.
    std::vector<std::int64_t> terms;
    std::uint32_t term_count = 1;
    /// By rising term.
    std::vector<Guard> guards;
  };

  explicit Replay(Code code) : code_(std::move(code)) {}

  const Code& code() const { return code_; }
  /// Nothing if a guard fails.
  std::optional<Valuation> operator()(std::span<const std::int64_t> symbols) const;
  /// For people, such as "16 <= x.shape[1] <= 63". Most guards hold for any shape that passes a few
  /// others. So this changes each of `symbols` in turn, by small steps and by factors, and lists
  /// the guards that fail first.
  std::vector<std::string> conditions(std::span<const std::int64_t> symbols) const;

private:
  /// Returns the guard that failed, if it was a guard. `terms` is empty after any failure.
  const Guard* run(std::span<const std::int64_t> symbols, std::vector<std::int64_t>& terms) const;

  Code code_;
};

} // namespace sennit
