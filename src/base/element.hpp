// Properties of element types, and single elements of any type.
#pragma once

#include "base/arithmetic.hpp"

#include <sennit/tensor.hpp>

namespace sennit {

bool is_float(ElementType type);
/// True for i8 to i64.
bool is_signed(ElementType type);
/// True for i8 to u64, and false for booleans.
bool is_integer(ElementType type);

/// One element: its type, and its bytes in the low end of `bits`, the rest being zero.
struct Scalar {
  ElementType type = ElementType::f32;
  uint64_t bits = 0;

  /// Rounds to the nearest float, ties to even. To an integer it truncates and saturates, and NaN
  /// becomes 0. Anything but zero is true.
  static Scalar from_double(ElementType type, double value);
  /// Wraps around to a narrower integer.
  static Scalar from_integer(ElementType type, int64_t value);
  static Scalar load(ElementType type, const std::byte* base, int64_t index);

  void store(std::byte* base, int64_t index) const;
  double to_double() const;
  /// Sign-extends signed types, and truncates floats.
  int64_t to_integer() const;
  /// Converts as `from_double` does from floats, and as `from_integer` does from integers.
  Scalar converted(ElementType target) const;

  bool operator==(const Scalar&) const = default;
};

/// The least value of the type, which for floats is minus infinity; and the greatest.
Scalar lowest(ElementType type);
Scalar highest(ElementType type);

float f16_to_float(std::uint16_t bits);
float bf16_to_float(std::uint16_t bits);
/// Rounds to nearest, ties to even.
std::uint16_t float_to_bf16(float value);

} // namespace sennit
