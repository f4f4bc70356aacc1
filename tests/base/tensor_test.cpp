// Sizes that overflow, and the tensor handle.
#include "base/allocation.hpp"
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/failure.hpp"

#include <algorithm>
#include <limits>

namespace sennit {
namespace {

constexpr int64_t largest = std::numeric_limits<int64_t>::max();

TEST(Sizes, CheckedArithmeticStopsExactlyAtTheLimit) {
  EXPECT_EQ(checked_add(largest - 1, 1), largest);
  EXPECT_FAILURE(invalid, "overflows", checked_add(largest, 1));
  EXPECT_FAILURE(invalid, "overflows", checked_add(-largest, -2));
  EXPECT_EQ(checked_multiply(largest / 7, 7), largest);
  EXPECT_FAILURE(invalid, "overflows", checked_multiply(largest / 7 + 1, 7));
}

TEST(Sizes, CountsElements) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(element_count({2, 3, 4}), 24);
  EXPECT_EQ(element_count({2, 0, 4}), 0);
  EXPECT_FAILURE(invalid, "[2x-1] has a negative extent", element_count({2, -1}));
  EXPECT_FAILURE(invalid, "overflows", element_count({largest, 2}));
  EXPECT_FAILURE(invalid, "overflows", element_count({0, largest, 2}));
  EXPECT_FAILURE(invalid, "overflows", TensorType{ElementType::f32, {largest / 2}}.bytes());
}

TEST(Tensor, StartsZeroedOnACacheLine) {
  for (const int64_t size : {0, 3, 3 << 20}) {
    const Tensor tensor(ElementType::u8, {size});
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data()) % cache_line_bytes, 0U);
    EXPECT_EQ(std::ranges::count(tensor.values<uint8_t>(), 0), size);
  }
}

TEST(Tensor, TooLargeForMemoryIsAResourceError) {
  EXPECT_FAILURE(resource, "out of memory", Tensor(ElementType::u8, {largest}));
}

TEST(Tensor, ReshapingSharesAndCloningDoesNot) {
  const Tensor tensor(ElementType::i32, {2, 3});
  const Tensor reshaped = tensor.reshaped({6});
  const Tensor clone = tensor.clone();
  tensor.values<int32_t>()[4] = 7;
  EXPECT_EQ(reshaped.values<int32_t>()[4], 7);
  EXPECT_EQ(clone.values<int32_t>()[4], 0);
}

TEST(Tensor, RefusesMisuse) {
  const Tensor tensor(ElementType::i32, {2, 3});
  EXPECT_FAILURE(invalid, "cannot reshape i32[2x3] to [5]", tensor.reshaped({5}));
  EXPECT_FAILURE(invalid, "as elements of 8 bytes", tensor.values<double>());
  EXPECT_FAILURE(invalid, "has no data", Tensor::borrow(tensor.type(), nullptr));
}

TEST(Error, ContextKeepsTheBlame) {
  EXPECT_FAILURE(unsupported, "model.onnx: opset 99",
                 with_context("model.onnx", [] { fail_unsupported("opset ", 99); }));
}

} // namespace
} // namespace sennit
