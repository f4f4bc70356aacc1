// The denormal mode holds inside its scope, and only there.
#include "base/denormals.hpp"

#include <gtest/gtest.h>

#include <bit>

namespace sennit {
namespace {

/// Through `volatile`, so that the hardware does it, and does it now.
bool product_is_zero(float a, float b) {
  const volatile float left = a;
  const volatile float product = left * b;
  return std::bit_cast<uint32_t>(static_cast<float>(product)) == 0;
}

bool flushes_results() {
  return product_is_zero(0x1p-100F, 0x1p-40F);
}

TEST(DenormalMode, FlushesResultsAndOperands) {
  const DenormalMode flush(true);
  EXPECT_TRUE(flushes_results());
  EXPECT_TRUE(product_is_zero(0x1p-140F, 0x1p100F));
}

TEST(DenormalMode, RestoresTheModeThatItFound) {
  ASSERT_FALSE(flushes_results());
  {
    const DenormalMode outer(true);
    {
      const DenormalMode inner(false);
      EXPECT_FALSE(flushes_results());
    }
    EXPECT_TRUE(flushes_results());
  }
  EXPECT_FALSE(flushes_results());
}

} // namespace
} // namespace sennit
