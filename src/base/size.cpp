#include "base/size.hpp"

#include "base/arithmetic.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <limits>

namespace sennit {

std::optional<int64_t> Size::try_compute(Op op, int64_t a, int64_t b) {
  int64_t unused = 0;
  const bool fails =
      (op == Op::add && __builtin_add_overflow(a, b, &unused)) ||
      (op == Op::subtract && __builtin_sub_overflow(a, b, &unused)) ||
      (op == Op::multiply && __builtin_mul_overflow(a, b, &unused)) ||
      (op == Op::divide && (b == 0 || (b == -1 && __builtin_sub_overflow(0, a, &unused))));
  return fails ? std::nullopt : std::optional(compute(op, a, b));
}

Size checked(Size::Op op, Size a, Size b) {
  const bool adds = op == Size::Op::add;
  const int64_t value =
      adds ? checked_add(a.peek(), b.peek()) : checked_multiply(a.peek(), b.peek());
  if (!a.is_open() && !b.is_open()) {
    return value;
  }
  return adds ? a + b : a * b;
}

bool Sizes::is_open() const {
  return std::ranges::any_of(*this, &Size::is_open);
}

Size volume(const Sizes& sizes) {
  Size product = 1;
  // An empty axis must not hide an overflow, since strides are products of the other extents.
  int64_t span = 1;
  for (const Size extent : sizes) {
    if (extent < 0 || __builtin_mul_overflow(span, std::max<int64_t>(extent.peek(), 1), &span)) {
      // This has the messages.
      return element_count(sizes);
    }
    product *= extent;
  }
  return product;
}

Size SizedType::bytes() const {
  const Size count = volume(shape);
  const bool is_vast = count > std::numeric_limits<int64_t>::max() / 8;
  return is_vast ? Size(TensorType(*this).bytes()) : count * size_of(element);
}

TypeFormula SizedType::formula() const {
  TypeFormula type{element, std::vector<Formula>(shape.size())};
  std::ranges::transform(shape, type.shape.begin(), &Size::formula);
  return type;
}

std::ostream& operator<<(std::ostream& out, const Sizes& sizes) {
  return out << '[' << join(sizes, "x") << ']';
}

std::ostream& operator<<(std::ostream& out, const SizedType& type) {
  return out << type.element << type.shape;
}

} // namespace sennit
