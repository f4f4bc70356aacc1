// Which memory a run's outputs get, and how much of it is kept.
#include "runtime/output_blocks.hpp"

#include <gtest/gtest.h>

namespace sennit::test {
namespace {

constexpr int64_t mebibyte = 1 << 20;

TensorType bytes(int64_t count) {
  return {ElementType::u8, {count}};
}

TEST(OutputBlocks, ABlockComesBackOnlyAfterItsLastHolder) {
  runtime::OutputBlocks blocks;
  Tensor first = blocks.take(bytes(2 * mebibyte));
  const std::byte* address = first.data();
  const Tensor second = blocks.take(bytes(2 * mebibyte));
  EXPECT_NE(second.data(), address);
  first = {};
  blocks.finish_run();
  EXPECT_EQ(blocks.take(bytes(2 * mebibyte - 9)).data(), address);
  for (int run = 0; run < 3; ++run) {
    blocks.finish_run();
  }
  EXPECT_EQ(blocks.bytes(), 0);
}

TEST(OutputBlocks, AStateThatGrowsInALoopLeavesLittleBehind) {
  runtime::OutputBlocks blocks;
  for (int64_t round = 1; round <= 50; ++round) {
    blocks.take(bytes(round * mebibyte));
    EXPECT_LE(blocks.bytes(), (round + 16) * mebibyte);
  }
}

} // namespace
} // namespace sennit::test
