// Loops that carry sums of floats, and stay accurate however many terms those have.
//
// The error of a running sum grows with its terms: a million times 0.1 is off by 1% in f32. So a
// long sum becomes a nest of loops, each of which starts from zero and runs at most 256 times.
#pragma once

#include "backend/common/expressions.hpp"
#include "base/size.hpp"

namespace sennit::backend {

class Summation {
public:
  using Body = std::function<Exprs(Expr counter, const Exprs& sums)>;

  /// A running sum of this many terms errs by at most 5e-4 of the sum of their magnitudes.
  static constexpr int64_t most_plain_terms = 8192;

  /// Makes plain loops, which may also carry maxima or anything else.
  Summation() = default;
  /// For sums of that many terms, over all the loops that add to them.
  Summation(ElementType element, Size terms)
      : is_long_(element == ElementType::f32 && terms > most_plain_terms) {}

  bool is_long() const { return is_long_; }

  /// Like `kernel::Builder::loop`, for at most `rounds` rounds.
  Exprs loop(Operand begin, Operand end, int64_t step, Size rounds, const Exprs& initial,
             const Body& body) const;

private:
  bool is_long_ = false;
};

} // namespace sennit::backend
