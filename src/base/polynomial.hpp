// Polynomials with integer coefficients: the normal form of the terms on a tape.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace sennit {

/// The numbers of its variables in rising order, and none for the constant part.
using Monomial = std::vector<std::uint32_t>;
/// No coefficient is zero.
using Polynomial = std::map<Monomial, std::int64_t>;

/// `sum + a * b`. Nothing if a coefficient overflows, or the result would be very long.
std::optional<Polynomial> multiply_add(Polynomial sum, const Polynomial& a, const Polynomial& b);

/// Nothing if there is a remainder.
std::optional<Polynomial> divide_exactly(Polynomial dividend, const Polynomial& divisor);

/// A polynomial as `factor * primitive + constant`. The coefficients of `primitive` have no common
/// divisor, the last is positive, and none belongs to the constant part.
struct Factored {
  explicit Factored(Polynomial polynomial);

  std::int64_t factor = 0;
  Polynomial primitive;
  std::int64_t constant = 0;
};

} // namespace sennit
