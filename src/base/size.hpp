// Sizes that a plan may leave open. Each has its value for the shape that is being planned, and an
// open one also a term on the thread's `Tape`, which says how it follows from the inputs' sizes.
//
//   arithmetic    records a term
//   a comparison  answers by value, and records a guard that other shapes must pass to share the
//   plan `int64_t`     pins the size: planning starts again with it as a constant
//
// So code that knows nothing of open sizes stays right, and only makes plans less general.
#pragma once

#include "base/fields.hpp"
#include "base/formula.hpp"

#include <concepts>
#include <cstdint>
#include <optional>
#include <ostream>
#include <sennit/tensor.hpp>
#include <type_traits>
#include <vector>

namespace sennit {

class Hasher;
class Tape;

class Size {
public:
  enum class Op : std::uint8_t { add, subtract, multiply, divide, minimum, maximum };

  constexpr Size() = default;
  constexpr Size(std::integral auto value) : value_(static_cast<std::int64_t>(value)) {}

  operator std::int64_t() const { return term_ == 0 ? value_ : pinned(); }

  bool is_open() const { return settled().term_ != 0; }
  /// Whether it needs its tape, even if guards have made it a constant since.
  bool is_on_tape() const { return term_ != 0; }
  /// For messages and reports, and never for what a plan does.
  std::int64_t peek() const { return settled().value_; }
  /// For the cost models of selection: the value in the middle of a class of shapes, with a guard
  /// on that class. Its symbols each lie between two powers of 4.
  std::int64_t typical() const { return term_ == 0 ? value_ : estimate(true); }
  /// For heuristics that one answer serves at every shape: the value if all symbols were 512.
  std::int64_t nominal() const { return term_ == 0 ? value_ : estimate(false); }
  /// Guards the value, and leaves its symbols open. For terms with few values, such as remainders.
  std::int64_t guarded() const;
  Formula formula() const {
    const Size size = settled();
    return {size.value_, size.term_};
  }
  /// Without a guard: for an optimization that may be missed.
  bool always_equals(Size other) const {
    return peek() == other.peek() && settled().term_ == other.settled().term_;
  }
  /// The quotient, if `divisor` divides this at every shape.
  std::optional<Size> exact_quotient(Size divisor) const;
  bool is_always_multiple_of(Size divisor) const { return exact_quotient(divisor).has_value(); }

  template <Op op>
  static Size apply(Size a, Size b) {
    if ((a.term_ | b.term_) != 0) [[unlikely]] {
      return trace(op, a, b);
    }
    return compute(op, a.value_, b.value_);
  }

  /// Nothing for an overflow, or a division by zero.
  static std::optional<std::int64_t> try_compute(Op op, std::int64_t a, std::int64_t b);

  static bool equal(Size a, Size b) {
    return (a.term_ | b.term_) == 0 ? a.value_ == b.value_ : trace_equal(a, b);
  }
  static bool less(Size a, Size b) {
    return (a.term_ | b.term_) == 0 ? a.value_ < b.value_ : trace_less(a, b);
  }

  Size operator-() const { return apply<Op::subtract>(0, *this); }
  Size& operator+=(Size other) { return *this = apply<Op::add>(*this, other); }
  Size& operator-=(Size other) { return *this = apply<Op::subtract>(*this, other); }
  Size& operator*=(Size other) { return *this = apply<Op::multiply>(*this, other); }
  Size& operator/=(Size other) { return *this = apply<Op::divide>(*this, other); }
  Size& operator++() { return *this += 1; }
  Size& operator--() { return *this -= 1; }

  /// By its term if it is open, so that equal digests mean equal sizes at every shape.
  friend void hash(Hasher& hasher, const std::same_as<Size> auto& size) { size.add_to(hasher); }

private:
  friend class Tape;

  static constexpr std::int64_t compute(Op op, std::int64_t a, std::int64_t b) {
    switch (op) {
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::divide:
      return a / b;
    case Op::minimum:
      return a < b ? a : b;
    case Op::maximum:
      break;
    }
    return a < b ? b : a;
  }

  static Size trace(Op op, Size a, Size b);
  static bool trace_equal(Size a, Size b);
  static bool trace_less(Size a, Size b);
  std::int64_t pinned() const;
  std::int64_t estimate(bool is_typical) const;
  /// A constant under a valuation, and otherwise in the light of all guards so far.
  Size settled() const { return term_ == 0 ? *this : settle(); }
  Size settle() const;
  void add_to(Hasher& hasher) const;

  std::int64_t value_ = 0;
  std::uint32_t term_ = 0;
  /// Tells a size that has outlived its tape.
  std::uint32_t tape_ = 0;
};

/// Two sizes, or a size and an integer.
template <typename A, typename B>
concept SizeOperands = (std::same_as<A, Size> && (std::same_as<B, Size> || std::integral<B>)) ||
                       (std::integral<A> && std::same_as<B, Size>);

#define SENNIT_SIZE_OPERATOR(Result, name, expression)                                             \
  template <typename A, typename B>                                                                \
    requires SizeOperands<A, B>                                                                    \
  Result name(A a, B b) {                                                                          \
    return expression;                                                                             \
  }

SENNIT_SIZE_OPERATOR(Size, operator+, Size::apply<Size::Op::add>(a, b))
SENNIT_SIZE_OPERATOR(Size, operator-, Size::apply<Size::Op::subtract>(a, b))
SENNIT_SIZE_OPERATOR(Size, operator*, Size::apply<Size::Op::multiply>(a, b))
SENNIT_SIZE_OPERATOR(Size, operator/, Size::apply<Size::Op::divide>(a, b))
SENNIT_SIZE_OPERATOR(Size, operator%, a - (a / b * b))
SENNIT_SIZE_OPERATOR(bool, operator==, Size::equal(a, b))
SENNIT_SIZE_OPERATOR(bool, operator!=, !Size::equal(a, b))
SENNIT_SIZE_OPERATOR(bool, operator<, Size::less(a, b))
SENNIT_SIZE_OPERATOR(bool, operator>, Size::less(b, a))
SENNIT_SIZE_OPERATOR(bool, operator<=, !Size::less(b, a))
SENNIT_SIZE_OPERATOR(bool, operator>=, !Size::less(a, b))
// Unlike `std::min` and `std::max`, these record terms and no guards.
SENNIT_SIZE_OPERATOR(Size, min, Size::apply<Size::Op::minimum>(a, b))
SENNIT_SIZE_OPERATOR(Size, max, Size::apply<Size::Op::maximum>(a, b))
SENNIT_SIZE_OPERATOR(Size, divide_up, (a + b - 1) / b)
SENNIT_SIZE_OPERATOR(Size, round_up, divide_up(a, b) * b)

/// Throws as the functions for integers do. A binding that would overflow is refused.
Size checked(Size::Op op, Size a, Size b);
SENNIT_SIZE_OPERATOR(Size, checked_add, checked(Size::Op::add, a, b))
SENNIT_SIZE_OPERATOR(Size, checked_multiply, checked(Size::Op::multiply, a, b))

#undef SENNIT_SIZE_OPERATOR

/// The greatest power of two up to `most`, which is one, that divides `size` at every shape.
inline std::int64_t alignment_of(Size size, std::int64_t most) {
  while (!size.is_always_multiple_of(most)) {
    most /= 2;
  }
  return most;
}

inline Size magnitude(Size size) {
  return size < 0 ? -size : size;
}

/// A shape whose extents may be open. Making a `Shape` of it pins them.
class Sizes : public std::vector<Size> {
public:
  using vector::vector;
  Sizes() = default;
  Sizes(std::vector<Size> sizes) : vector(std::move(sizes)) {}
  Sizes(const std::same_as<Shape> auto& shape) : vector(shape.begin(), shape.end()) {}

  operator Shape() const { return {begin(), end()}; }
  bool is_open() const;

  friend bool operator==(const Sizes& a, const Sizes& b) {
    return static_cast<const vector&>(a) == static_cast<const vector&>(b);
  }
  friend bool operator==(const Sizes& a, const std::same_as<Shape> auto& b) {
    return a == Sizes(b);
  }
};

/// As in lists.hpp, for lists of which only the second is one of sizes.
inline Sizes joined(std::initializer_list<Size> first, const std::same_as<Sizes> auto& second) {
  Sizes all(first);
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

/// As `element_count`.
Size volume(const Sizes& sizes);

/// A `TensorType` whose extents may be open.
struct SizedType {
  ElementType element = ElementType::f32;
  Sizes shape;
  SENNIT_FIELDS(element, shape)

  SizedType() = default;
  SizedType(ElementType of_element, Sizes of_shape)
      : element(of_element), shape(std::move(of_shape)) {}
  SizedType(const std::same_as<TensorType> auto& type) : element(type.element), shape(type.shape) {}

  operator TensorType() const { return {element, shape}; }
  Size bytes() const;
  TypeFormula formula() const;

  bool operator==(const SizedType&) const = default;
  bool operator==(const std::same_as<TensorType> auto& other) const {
    return *this == SizedType(other);
  }
};

/// Whether a value must not outlive its tape. Looks into ranges and reflected structs. Another type
/// may provide `has_open_sizes(const T&)`.
template <typename T>
bool holds_open_size(const T& value) {
  bool holds = false;
  if constexpr (std::is_same_v<T, Size>) {
    holds = value.is_on_tape();
  } else if constexpr (requires { has_open_sizes(value); }) {
    holds = has_open_sizes(value);
  } else if constexpr (Reflected<T>) {
    for_each_field(value, [&](std::string_view, const auto& member) {
      holds = holds || holds_open_size(member);
    });
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& item : value) {
      holds = holds || holds_open_size(item);
    }
  }
  return holds;
}

// These print the values, and pin nothing.
void print_size(std::ostream& out, Size size);
std::ostream& operator<<(std::ostream& out, const std::same_as<Size> auto& size) {
  print_size(out, size);
  return out;
}
std::ostream& operator<<(std::ostream& out, const Sizes& sizes);
std::ostream& operator<<(std::ostream& out, const SizedType& type);

} // namespace sennit

// These let range algorithms compare sizes with integers.
template <std::integral Integer>
struct std::common_type<sennit::Size, Integer> : std::type_identity<sennit::Size> {};
template <std::integral Integer>
struct std::common_type<Integer, sennit::Size> : std::type_identity<sennit::Size> {};
