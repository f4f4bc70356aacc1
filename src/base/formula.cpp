#include "base/formula.hpp"

#include <algorithm>
#include <charconv>

namespace sennit {

TensorType Valuation::operator()(const TypeFormula& type) const {
  TensorType bound{type.element, Shape(type.shape.size())};
  std::ranges::transform(type.shape, bound.shape.begin(),
                         [&](Formula extent) { return (*this)(extent); });
  return bound;
}

std::string Valuation::fill(std::string_view text) const {
  std::string filled;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end; ++next) {
    std::size_t term = 0;
    const char* const after =
        *next == term_start && terms_ ? std::from_chars(next + 1, end, term).ptr : end;
    if (after != end && *after == term_end && term < terms_->size()) {
      filled += std::to_string((*terms_)[term]);
      next = after;
    } else {
      filled += *next;
    }
  }
  return filled;
}

} // namespace sennit
