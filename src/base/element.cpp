#include "base/element.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace sennit {
namespace {

static_assert(std::endian::native == std::endian::little);

enum class Family { boolean, signed_integer, unsigned_integer, floating };

struct Description {
  std::string_view name;
  size_t bytes;
  Family family;
};

/// In the order of `ElementType`.
constexpr std::array<Description, 15> descriptions{{
    {"bool", 1, Family::boolean},
    {"i8", 1, Family::signed_integer},
    {"u8", 1, Family::unsigned_integer},
    {"i16", 2, Family::signed_integer},
    {"u16", 2, Family::unsigned_integer},
    {"i32", 4, Family::signed_integer},
    {"u32", 4, Family::unsigned_integer},
    {"i64", 8, Family::signed_integer},
    {"u64", 8, Family::unsigned_integer},
    {"f16", 2, Family::floating},
    {"bf16", 2, Family::floating},
    {"f32", 4, Family::floating},
    {"f64", 8, Family::floating},
    {"f8e4m3", 1, Family::floating},
    {"f8e5m2", 1, Family::floating},
}};

const Description& describe(ElementType type) {
  return descriptions[static_cast<size_t>(type)];
}

int bit_width(ElementType type) {
  return static_cast<int>(size_of(type)) * 8;
}

uint64_t all_ones(ElementType type) {
  return ~uint64_t{0} >> (64 - bit_width(type));
}

/// A float of fewer than 32 bits. The codes are those of magnitudes.
struct NarrowFormat {
  int fraction_bits;
  int bias;
  /// The first code that is not finite: infinity if the type has it, or else NaN.
  int overflow;
  int not_a_number;
};

NarrowFormat format_of(ElementType type) {
  switch (type) {
  case ElementType::f8e4m3:
    return {3, 7, 0x7f, 0x7f};
  case ElementType::f8e5m2:
    return {2, 15, 0x7c, 0x7f};
  case ElementType::f16:
    return {10, 15, 0x7c00, 0x7e00};
  default:
    return {7, 127, 0x7f80, 0x7fc0};
  }
}

uint64_t sign_bit(ElementType type) {
  return uint64_t{1} << (bit_width(type) - 1);
}

/// Rounds once, straight from the double.
uint64_t round_to_narrow(ElementType type, double value) {
  const auto [fraction_bits, bias, overflow, not_a_number] = format_of(type);
  const uint64_t sign = std::signbit(value) ? sign_bit(type) : 0;
  if (std::isnan(value)) {
    return sign | not_a_number;
  }
  const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 1);
  const double steps = std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent));
  // `steps` includes the hidden bit, so a carry out of the fraction raises the exponent by itself.
  const double magnitude = steps + ((exponent + bias - 1) << fraction_bits);
  return sign | static_cast<uint64_t>(std::min<double>(magnitude, overflow));
}

double float8_to_double(ElementType type, uint64_t bits) {
  const auto [fraction_bits, bias, overflow, not_a_number] = format_of(type);
  const auto code = static_cast<int>(bits & ~sign_bit(type));
  const int exponent = std::max(code >> fraction_bits, 1);
  double magnitude =
      std::ldexp(code - ((exponent - 1) << fraction_bits), exponent - bias - fraction_bits);
  if (code >= overflow) {
    magnitude = code == overflow && code != not_a_number ? HUGE_VAL : std::nan("");
  }
  return (bits & sign_bit(type)) != 0 ? -magnitude : magnitude;
}

/// Infinity, if the type has it.
double greatest_float(ElementType type) {
  return type == ElementType::f8e4m3 ? 448 : HUGE_VAL;
}

/// A double that rounds to `target` as `magnitude` itself does. The nearest double could land on a
/// tie of a narrower float, so the bits that do not fit are gathered into the last one that does.
double on_the_way_to(ElementType target, uint64_t magnitude) {
  const int excess =
      static_cast<int>(std::bit_width(magnitude)) - std::numeric_limits<double>::digits;
  if (target == ElementType::f64 || excess <= 0) {
    return static_cast<double>(magnitude);
  }
  const uint64_t kept = magnitude >> excess;
  const uint64_t sticky = kept << excess != magnitude ? 1 : 0;
  return static_cast<double>((kept | sticky) << excess);
}

} // namespace

size_t size_of(ElementType type) {
  return describe(type).bytes;
}

std::string_view name_of(ElementType type) {
  return describe(type).name;
}

std::optional<ElementType> parse_element_type(std::string_view name) {
  for (size_t i = 0; i < descriptions.size(); ++i) {
    if (descriptions[i].name == name) {
      return static_cast<ElementType>(i);
    }
  }
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& out, ElementType type) {
  return out << name_of(type);
}

bool is_float(ElementType type) {
  return describe(type).family == Family::floating;
}

bool is_signed(ElementType type) {
  return describe(type).family == Family::signed_integer;
}

bool is_integer(ElementType type) {
  return is_signed(type) || describe(type).family == Family::unsigned_integer;
}

Scalar Scalar::from_double(ElementType type, double value) {
  switch (type) {
  case ElementType::boolean:
    return {type, value != 0 ? 1U : 0U};
  case ElementType::f8e4m3:
  case ElementType::f8e5m2:
  case ElementType::f16:
  case ElementType::bf16:
    return {type, round_to_narrow(type, value)};
  case ElementType::f32:
    return {type, std::bit_cast<uint32_t>(static_cast<float>(value))};
  case ElementType::f64:
    return {type, std::bit_cast<uint64_t>(value)};
  default:
    break;
  }
  if (std::isnan(value)) {
    return {type, 0};
  }
  if (value <= lowest(type).to_double()) {
    return lowest(type);
  }
  if (value >= highest(type).to_double()) {
    return highest(type);
  }
  return is_signed(type) ? from_integer(type, static_cast<int64_t>(value))
                         : Scalar{type, static_cast<uint64_t>(value)};
}

Scalar Scalar::from_integer(ElementType type, int64_t value) {
  if (is_integer(type)) {
    return {type, static_cast<uint64_t>(value) & all_ones(type)};
  }
  const auto bits = static_cast<uint64_t>(value);
  return from_double(type, value < 0 ? -on_the_way_to(type, -bits) : on_the_way_to(type, bits));
}

Scalar Scalar::load(ElementType type, const std::byte* base, int64_t index) {
  Scalar scalar{type, 0};
  std::memcpy(&scalar.bits, base + index * static_cast<int64_t>(size_of(type)), size_of(type));
  if (type == ElementType::boolean) {
    scalar.bits = scalar.bits != 0 ? 1 : 0;
  }
  return scalar;
}

void Scalar::store(std::byte* base, int64_t index) const {
  std::memcpy(base + index * static_cast<int64_t>(size_of(type)), &bits, size_of(type));
}

double Scalar::to_double() const {
  switch (type) {
  case ElementType::f8e4m3:
  case ElementType::f8e5m2:
    return float8_to_double(type, bits);
  case ElementType::f16:
    return f16_to_float(static_cast<std::uint16_t>(bits));
  case ElementType::bf16:
    return bf16_to_float(static_cast<std::uint16_t>(bits));
  case ElementType::f32:
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  case ElementType::f64:
    return std::bit_cast<double>(bits);
  default:
    return is_signed(type) ? static_cast<double>(to_integer()) : static_cast<double>(bits);
  }
}

int64_t Scalar::to_integer() const {
  if (is_float(type)) {
    return static_cast<int64_t>(from_double(ElementType::i64, to_double()).bits);
  }
  const int spare = is_signed(type) ? 64 - bit_width(type) : 0;
  return static_cast<int64_t>(bits << spare) >> spare;
}

Scalar Scalar::converted(ElementType target) const {
  if (type == ElementType::u64 && is_float(target)) {
    return from_double(target, on_the_way_to(target, bits));
  }
  return is_float(type) ? from_double(target, to_double()) : from_integer(target, to_integer());
}

Scalar lowest(ElementType type) {
  if (is_float(type)) {
    return Scalar::from_double(type, -greatest_float(type));
  }
  return {type, is_signed(type) ? sign_bit(type) : 0};
}

Scalar highest(ElementType type) {
  if (is_float(type)) {
    return Scalar::from_double(type, greatest_float(type));
  }
  return {type, is_integer(type) ? all_ones(type) >> (is_signed(type) ? 1 : 0) : 1};
}

float f16_to_float(std::uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t exponent = bits >> 10 & 0x1fU;
  const uint32_t fraction = bits & 0x3ffU;
  if (exponent == 0) {
    const float magnitude = static_cast<float>(fraction) * 0x1p-24F;
    return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(magnitude));
  }
  const uint32_t rebiased = exponent == 0x1f ? 0xff : exponent + 127 - 15;
  return std::bit_cast<float>(sign | rebiased << 23 | fraction << 13);
}

float bf16_to_float(std::uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

std::uint16_t float_to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = std::isnan(value) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
  return static_cast<std::uint16_t>(rounded >> 16);
}

} // namespace sennit
