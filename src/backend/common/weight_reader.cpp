#include "backend/common/weight_reader.hpp"

#include "base/error.hpp"

#include <cstring>

namespace sennit::backend {

WeightReader::WeightReader(const graph::Constant& weights, int64_t first_output,
                           int64_t output_count)
    : weights_(weights) {
  for (int64_t i = 0; i < output_count; ++i) {
    outputs_.push_back(weights.view.offset + weights.view.displacement(0, first_output + i));
  }
}

void WeightReader::read(int64_t channel, int64_t row, int64_t column, float* values) const {
  const View& view = weights_.view;
  const int64_t shift =
      view.displacement(1, channel) + view.displacement(2, row) + view.displacement(3, column);
  const ElementType element = weights_.storage.element();
  const std::byte* data = weights_.storage.data();
  const auto read_as = [&]<typename T>(T stored, auto convert) {
    for (const int64_t output : outputs_) {
      std::memcpy(&stored, data + (output + shift) * int64_t{sizeof stored}, sizeof stored);
      *values++ = convert(stored);
    }
  };
  if (element == ElementType::f32) {
    read_as(float{}, std::identity{});
  } else if (element == ElementType::i8) {
    read_as(std::int8_t{}, std::identity{});
  } else if (element == ElementType::i16) {
    read_as(std::int16_t{}, std::identity{});
  } else {
    ensure(size_of(element) == 2, "cannot pack weights of ", element);
    read_as(std::uint16_t{}, element == ElementType::f16 ? f16_to_float : bf16_to_float);
  }
}

} // namespace sennit::backend
