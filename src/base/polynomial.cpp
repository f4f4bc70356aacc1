#include "base/polynomial.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace sennit {
namespace {

constexpr std::size_t most_monomials = 16;
constexpr std::size_t highest_degree = 16;
/// Well within 64 bits, so that coefficients can be negated and compared without care.
constexpr std::int64_t largest_coefficient = std::int64_t{1} << 62;

/// Of the highest degree.
const Polynomial::value_type& leading(const Polynomial& polynomial) {
  return *std::ranges::max_element(polynomial, [](const auto& a, const auto& b) {
    return a.first.size() != b.first.size() ? a.first.size() < b.first.size() : a.first > b.first;
  });
}

} // namespace

std::optional<Polynomial> multiply_add(Polynomial sum, const Polynomial& a, const Polynomial& b) {
  for (const auto& [left, left_coefficient] : a) {
    for (const auto& [right, right_coefficient] : b) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      std::int64_t& coefficient = sum[monomial];
      std::int64_t product = 0;
      if (__builtin_mul_overflow(left_coefficient, right_coefficient, &product) ||
          __builtin_add_overflow(coefficient, product, &coefficient) ||
          monomial.size() > highest_degree) {
        return std::nullopt;
      }
    }
  }
  std::erase_if(sum, [](const auto& entry) { return entry.second == 0; });
  const bool is_moderate = std::ranges::all_of(sum, [](const auto& entry) {
    return entry.second > -largest_coefficient && entry.second < largest_coefficient;
  });
  return is_moderate && sum.size() <= most_monomials ? std::optional(std::move(sum)) : std::nullopt;
}

/// By long division.
std::optional<Polynomial> divide_exactly(Polynomial dividend, const Polynomial& divisor) {
  const auto& [variables, coefficient] = leading(divisor);
  Polynomial quotient;
  for (std::size_t round = 0; !dividend.empty(); ++round) {
    const auto [top, top_coefficient] = leading(dividend);
    if (round == most_monomials || top_coefficient <= -largest_coefficient ||
        top_coefficient % coefficient != 0 || !std::ranges::includes(top, variables)) {
      return std::nullopt;
    }
    Monomial part;
    std::ranges::set_difference(top, variables, std::back_inserter(part));
    quotient[part] = top_coefficient / coefficient;
    std::optional<Polynomial> rest =
        multiply_add(std::move(dividend), {{part, -quotient[part]}}, divisor);
    if (!rest) {
      return std::nullopt;
    }
    dividend = std::move(*rest);
  }
  return quotient;
}

Factored::Factored(Polynomial polynomial) : primitive(std::move(polynomial)) {
  if (const auto part = primitive.extract(Monomial())) {
    constant = part.mapped();
  }
  for (const auto& [monomial, coefficient] : primitive) {
    factor = std::gcd(factor, coefficient) * (coefficient < 0 ? -1 : 1);
  }
  for (auto& [monomial, coefficient] : primitive) {
    coefficient /= factor;
  }
}

} // namespace sennit
