#include "base/guard_pages.hpp"

#include <cstdint>
#include <gtest/gtest.h>
#include <utility>

namespace sennit {
namespace {

void write_at(std::size_t bytes, std::ptrdiff_t offset) {
  const std::shared_ptr<std::byte> block = allocate_guarded(bytes);
  block.get()[offset] = std::byte{1};
}

TEST(GuardPages, GiveZeroedMemoryOnACacheLine) {
  for (const std::size_t bytes : {0, 1, 64, 100, 4096, 5000}) {
    const std::shared_ptr<std::byte> block = allocate_guarded(bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block.get()) % 64, 0U);
    for (std::size_t i = 0; i < bytes; ++i) {
      ASSERT_EQ(std::exchange(block.get()[i], std::byte{1}), std::byte{0});
    }
  }
}

TEST(GuardPagesDeathTest, CatchAWriteOnEitherSide) {
  EXPECT_DEATH(write_at(100, 100), "outside a block of 100 bytes");
  EXPECT_DEATH(write_at(100, -1), "outside a block of 100 bytes");
  EXPECT_DEATH(write_at(128, 128), "");
  EXPECT_DEATH(write_at(1 << 16, -1), "");
}

} // namespace
} // namespace sennit
