// The 8-bit floats: their values, and that element code converts them as `Scalar` does.
#include "kernel/builder.hpp"
#include "kernel/interpret.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace sennit::kernel {
namespace {

using enum ElementType;

double value_of(ElementType element, uint64_t bits) {
  return Scalar{element, bits}.to_double();
}

void expect_converts_alike(const std::vector<Scalar>& values, ElementType target) {
  Builder builder("convert");
  const Function function = builder.finish({convert(builder.parameter({values[0].type}), target)});
  for (const Scalar value : values) {
    const Scalar actual = interpret(function, {value})[0];
    const Scalar expected = value.converted(target);
    ASSERT_TRUE(std::isnan(expected.to_double()) ? std::isnan(actual.to_double())
                                                 : actual == expected)
        << value.to_double() << " became " << actual.to_double();
  }
}

TEST(Float8, HasTheValuesOfItsStandard) {
  EXPECT_EQ(value_of(f8e4m3, 0x01), 0x1p-9);
  EXPECT_EQ(value_of(f8e4m3, 0xb8), -1);
  EXPECT_EQ(value_of(f8e4m3, 0x7e), 448);
  EXPECT_TRUE(std::isnan(value_of(f8e4m3, 0x7f)));
  EXPECT_EQ(highest(f8e4m3).bits, 0x7e);
  EXPECT_EQ(Scalar::from_double(f8e4m3, 464).bits, 0x7e);
  EXPECT_EQ(Scalar::from_double(f8e4m3, 465).bits, 0x7f);
  // The other is the upper half of an f16.
  for (uint64_t bits = 0; bits <= 0xff; ++bits) {
    const double half = value_of(f16, bits << 8);
    EXPECT_TRUE(std::isnan(half) ? std::isnan(value_of(f8e5m2, bits))
                                 : Scalar::from_double(f8e5m2, half).bits == bits &&
                                       value_of(f8e5m2, bits) == half);
  }
}

TEST(Float8, CodeConvertsEveryValueAndEveryTie) {
  for (const ElementType element : {f8e4m3, f8e5m2}) {
    std::vector<Scalar> all;
    std::vector<double> numbers{464, 61440, 1e30, HUGE_VAL, -HUGE_VAL, 1e-30};
    for (uint64_t bits = 0; bits <= 0xff; ++bits) {
      all.push_back({element, bits});
      numbers.push_back(value_of(element, bits));
      numbers.push_back((value_of(element, bits) + value_of(element, (bits + 1) & 0xff)) / 2);
    }
    for (const ElementType other : {f16, bf16, f32, f64, i32}) {
      expect_converts_alike(all, other);
      std::vector<Scalar> neighbours;
      for (const double number : numbers) {
        const Scalar nearest = Scalar::from_double(other, number);
        neighbours.insert(neighbours.end(), {nearest, {other, nearest.bits ^ 1}});
        neighbours.push_back({other, std::max<uint64_t>(nearest.bits, 1) - 1});
      }
      expect_converts_alike(neighbours, element);
    }
  }
}

} // namespace
} // namespace sennit::kernel
