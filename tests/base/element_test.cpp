// Conversions of single elements: every 16-bit float, every tie between two, and the edges of
// integers.
#include "base/element.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace sennit {
namespace {

using enum ElementType;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr uint64_t sign_bit = 0x8000;

class SixteenBitFloat : public testing::TestWithParam<ElementType> {
protected:
  static double value_of(uint64_t bits) { return Scalar{GetParam(), bits}.to_double(); }
  static uint64_t bits_of(double value) { return Scalar::from_double(GetParam(), value).bits; }
  static uint64_t infinite_bits() { return GetParam() == f16 ? 0x7c00 : 0x7f80; }
};

TEST_P(SixteenBitFloat, EveryValueSurvivesARoundTrip) {
  for (uint64_t bits = 0; bits <= 0xffff; ++bits) {
    if ((bits & ~sign_bit) > infinite_bits()) {
      ASSERT_TRUE(std::isnan(value_of(bits))) << bits;
      ASSERT_TRUE(std::isnan(value_of(bits_of(value_of(bits))))) << bits;
    } else {
      ASSERT_EQ(bits_of(value_of(bits)), bits);
    }
  }
}

TEST_P(SixteenBitFloat, TiesGoToEvenAndTheirNeighboursToTheNearest) {
  for (uint64_t below = 0; below + 1 < infinite_bits(); ++below) {
    const double tie = (value_of(below) + value_of(below + 1)) / 2;
    const uint64_t even = below + below % 2;
    ASSERT_EQ(bits_of(tie), even);
    ASSERT_EQ(bits_of(-tie), even | sign_bit);
    // These differ from the tie by less than an f32 can hold, so rounding twice would fail.
    ASSERT_EQ(bits_of(std::nextafter(tie, 0.0)), below);
    ASSERT_EQ(bits_of(std::nextafter(tie, infinity)), below + 1);
  }
}

TEST_P(SixteenBitFloat, OverflowsHalfAStepAboveTheLargestValue) {
  const double largest = value_of(infinite_bits() - 1);
  const double tie = largest + (largest - value_of(infinite_bits() - 2)) / 2;
  EXPECT_EQ(bits_of(std::nextafter(tie, 0.0)), infinite_bits() - 1);
  EXPECT_EQ(bits_of(tie), infinite_bits());
  EXPECT_EQ(bits_of(-1e300), infinite_bits() | sign_bit);
  EXPECT_EQ(bits_of(-1e-300), sign_bit);
}

INSTANTIATE_TEST_SUITE_P(Scalar, SixteenBitFloat, testing::Values(f16, bf16),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST(Scalar, KnowsTheLandmarksOfSixteenBitFloats) {
  EXPECT_EQ(f16_to_float(0x3c00), 1);
  EXPECT_EQ(f16_to_float(0xc100), -2.5);
  EXPECT_EQ(f16_to_float(0x7bff), 65504);
  EXPECT_EQ(f16_to_float(0x0001), 0x1p-24);
  EXPECT_EQ(f16_to_float(0x7c00), infinity);
  EXPECT_EQ(bf16_to_float(0xc020), -2.5);
}

TEST(Scalar, RoundsAFloatToBf16) {
  EXPECT_EQ(float_to_bf16(0x1.01p0F), 0x3f80);
  EXPECT_EQ(float_to_bf16(0x1.010002p0F), 0x3f81);
  EXPECT_EQ(float_to_bf16(0x1.03p0F), 0x3f82);
  EXPECT_EQ(float_to_bf16(std::numeric_limits<float>::max()), 0x7f80);
  EXPECT_TRUE(std::isnan(bf16_to_float(float_to_bf16(std::bit_cast<float>(0x7f800001U)))));
}

TEST(Scalar, FloatsTruncateAndSaturateToIntegers) {
  EXPECT_EQ(Scalar::from_double(i8, -2.9).to_integer(), -2);
  EXPECT_EQ(Scalar::from_double(i8, 300).to_integer(), 127);
  EXPECT_EQ(Scalar::from_double(i8, -infinity).to_integer(), -128);
  EXPECT_EQ(Scalar::from_double(u8, -0.5).to_integer(), 0);
  EXPECT_EQ(Scalar::from_double(i32, std::nan("")).to_integer(), 0);
  EXPECT_EQ(Scalar::from_double(i64, 0x1p63).to_integer(), std::numeric_limits<int64_t>::max());
  EXPECT_EQ(Scalar::from_double(u64, 0x1p63).bits, uint64_t{1} << 63);
  EXPECT_EQ(Scalar::from_double(u64, 0x1p64).bits, ~uint64_t{0});
}

TEST(Scalar, IntegersWrapAndExtendByTheirOwnSign) {
  EXPECT_EQ(Scalar::from_integer(i8, 200).to_integer(), -56);
  EXPECT_EQ(Scalar::from_integer(i8, -1).bits, 0xffU);
  EXPECT_EQ(Scalar::from_integer(i8, -1).converted(u16).bits, 0xffffU);
  EXPECT_EQ(Scalar::from_integer(u8, -1).converted(i16).to_integer(), 255);
  EXPECT_EQ(highest(u64).converted(f64).to_double(), 0x1p64);
}

TEST(Scalar, WideIntegersAreRoundedOnlyOnce) {
  // Just above a tie of the narrow type, by less than a double can hold.
  const int64_t above_f32_tie = (int64_t{1} << 60) + (int64_t{1} << 36) + 1;
  const int64_t above_bf16_tie = (int64_t{1} << 60) + (int64_t{1} << 52) + 1;
  for (const ElementType wide : {i64, u64}) {
    EXPECT_EQ(Scalar::from_integer(wide, above_f32_tie).converted(f32).to_double(), 0x1.000002p60);
    EXPECT_EQ(Scalar::from_integer(wide, above_bf16_tie).converted(bf16).to_double(), 0x1.02p60);
  }
  EXPECT_EQ(Scalar::from_integer(bf16, -above_bf16_tie).to_double(), -0x1.02p60);
  EXPECT_EQ(lowest(i64).converted(f32).to_double(), -0x1p63);
}

TEST(Scalar, AnythingButZeroIsTrue) {
  EXPECT_EQ(Scalar::from_double(boolean, 0.25).bits, 1U);
  EXPECT_EQ(Scalar::from_double(boolean, std::nan("")).bits, 1U);
  EXPECT_EQ(Scalar::from_double(boolean, -0.0).bits, 0U);
  EXPECT_EQ(Scalar::from_integer(i32, 256).converted(boolean).bits, 1U);
  const std::byte stored{7};
  EXPECT_EQ(Scalar::load(boolean, &stored, 0).bits, 1U);
}

TEST(Scalar, StoresOnlyItsOwnBytes) {
  std::array<int16_t, 3> elements{1, 2, 3};
  auto* base = reinterpret_cast<std::byte*>(elements.data());
  Scalar::from_integer(i16, -5).store(base, 1);
  EXPECT_EQ(elements, (std::array<int16_t, 3>{1, -5, 3}));
  EXPECT_EQ(Scalar::load(i16, base, 1).to_integer(), -5);
}

TEST(ElementType, NamesReadBack) {
  for (const ElementType type :
       {boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64}) {
    EXPECT_EQ(parse_element_type(name_of(type)), type);
  }
  EXPECT_EQ(parse_element_type("f8"), std::nullopt);
}

} // namespace
} // namespace sennit
