// Records how open sizes follow from the sizes of a plan's inputs, and which comparisons planning
// relied on.
//
// A term is a polynomial over atoms. An atom is a symbol, or a quotient, minimum or maximum of two
// terms. Once a guard says that two terms are equal, an atom of one is replaced throughout:
//
//   mask == past + length   makes   mask * 64   the same term as   past * 64 + length * 64
#pragma once

#include "base/polynomial.hpp"
#include "base/replay.hpp"

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

namespace sennit {

/// The threads of a `parallel_for` may record on it at once.
class Tape {
public:
  /// Sizes 0 and 1 change what a plan does, and are traced as constants.
  static constexpr std::int64_t least_symbol = 2;
  static constexpr std::int64_t greatest_symbol = (std::int64_t{1} << 31) - 1;

  Tape();

  /// All symbols come before any arithmetic. One that may be zero counts as that in cost models.
  Size add_symbol(std::int64_t value, std::string name, bool may_be_zero = false);
  /// The values for the shape that is being traced.
  Valuation traced() const;
  Replay finish() const;

private:
  friend class Size;
  using Op = Size::Op;

  struct Range {
    std::int64_t least = -Replay::vast;
    std::int64_t most = Replay::vast;
  };

  struct Term {
    Polynomial polynomial;
    std::int64_t value = 0;
    /// Holds for every shape.
    Range range;
    /// What it is after the first `replacements` of atoms.
    Size settled;
    size_t replacements = 0;
  };

  struct Atom : Replay::Atom {
    std::int64_t value = 0;
    Range range;
    std::optional<Polynomial> replacement;
    /// The nominal value, and the typical one.
    std::array<std::optional<std::int64_t>, 2> estimates;
  };

  /// Two operands, each as its term and its value.
  using Operands = std::tuple<std::uint32_t, std::uint32_t, std::int64_t, std::int64_t>;

  /// The thread's tape, which `size` must be on.
  static Tape& of(Size size);

  /// It locks only among threads, since planning asks a tape millions of times.
  std::unique_lock<std::recursive_mutex> take_turn() const;

  // Terms: tape.cpp.
  Size size_of(Formula formula) const;
  Polynomial polynomial_of(Size size) const;
  Range range_of(Size size) const;
  Range range_of(const Polynomial& polynomial) const;
  Size intern(Polynomial polynomial, std::int64_t value);
  Size add_atom(Op op, Size a, Size b, std::int64_t value);
  Size apply(Op op, Size a, Size b);
  Size derive(Op op, Size a, Size b, std::int64_t value);
  Size divide(Size a, Size b, std::int64_t value);
  std::optional<Size> exact_quotient(Size a, Size b);
  Size settle(Size size);

  // Guards: tape_guards.cpp.
  /// Guards that `a` and `b` stay equal or unequal, or else that `a` stays less or not less.
  void guard(Size a, Size b, bool by_equality);
  Replay::Guard& guard_of(const Polynomial& polynomial);
  /// For a polynomial that is zero.
  void replace_an_atom(const Polynomial& zero);
  std::int64_t estimate(Formula formula, bool is_typical);
  std::int64_t estimate_atom(std::uint32_t number, bool is_typical);
  [[noreturn]] void pin(std::initializer_list<Size> sizes) const;
  std::string describe(Formula formula, int depth) const;

  std::uint32_t serial_;
  mutable std::recursive_mutex mutex_;
  /// Term 0 stands for constants.
  std::vector<Term> terms_;
  std::vector<Atom> atoms_;
  size_t replacements_ = 0;
  std::vector<std::string> symbol_names_;
  std::map<std::uint32_t, Replay::Guard> guards_;
  std::map<Polynomial, std::uint32_t> term_numbers_;
  std::map<std::pair<Operands, Op>, Size> results_;
  std::map<Operands, std::optional<Size>> quotients_;
  std::set<std::pair<Operands, bool>> compared_;
};

/// What open sizes mean on this thread, while it lives.
class SizeScope {
public:
  struct Context {
    Tape* tape = nullptr;
    /// If set, they are constants with these values: for verifiers, reports and the evaluator.
    const Valuation* values = nullptr;
    /// Whether they print as their terms, for `Valuation::fill`.
    bool prints_terms = false;
    /// Whether other threads use the tape too.
    bool is_shared = false;
  };

  explicit SizeScope(Context context);
  explicit SizeScope(Tape& tape) : SizeScope(Context{.tape = &tape}) {}
  explicit SizeScope(Valuation values);
  ~SizeScope();
  SizeScope(const SizeScope&) = delete;
  SizeScope& operator=(const SizeScope&) = delete;

  static Context context();
  /// Those in force, or else those of the shape that is being traced, if any is.
  static Valuation values();

private:
  Valuation values_;
  Context outer_;
};

/// A text in which `Valuation::fill` puts the open sizes of each shape.
std::string with_open_sizes(const std::function<std::string()>& make_text);

} // namespace sennit
