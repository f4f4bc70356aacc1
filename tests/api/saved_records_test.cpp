// The records of a saved model whose checksum is right, but which Sennit did not write.
#include "base/failure.hpp"
#include "saved/codec.hpp"

#include <gtest/gtest.h>

namespace sennit::saved {
namespace {

TEST(SavedRecords, AnUnknownElementTypeIsDamage) {
  const TensorType last{ElementType::f8e5m2, {3}};
  std::string record = encode(last);
  const auto read = [&] { return decode<TensorType>(std::as_bytes(std::span(record))); };
  EXPECT_EQ(read(), last);
  ++record.front();
  EXPECT_FAILURE(invalid, "damaged", read());
}

} // namespace
} // namespace sennit::saved
