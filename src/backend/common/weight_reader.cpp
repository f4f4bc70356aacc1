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
  are_neighbours_ = weights.view.axes[0].size() == 1 && weights.view.step(0) == 1;
  for (size_t axis = 1; axis < weights.view.rank(); ++axis) {
    steps_.at(axis) = weights.view.axes[axis].size() <= 1
                          ? std::optional<int64_t>(weights.view.step(axis))
                          : std::nullopt;
  }
}

void WeightReader::read(int64_t channel, int64_t row, int64_t column, float* values) const {
  const auto along = [&](size_t axis, int64_t coordinate) -> int64_t {
    const std::optional<int64_t>& step = steps_.at(axis);
    return step ? *step * coordinate
                : static_cast<int64_t>(weights_.view.displacement(axis, coordinate));
  };
  const int64_t shift = along(1, channel) + along(2, row) + along(3, column);
  const ElementType element = weights_.storage.element();
  const std::byte* data = weights_.storage.data();
  const auto read_as = [&]<typename T>(T stored, auto convert) {
    for (const int64_t output : outputs_) {
      std::memcpy(&stored, data + (output + shift) * int64_t{sizeof stored}, sizeof stored);
      *values++ = convert(stored);
    }
  };
  if (element == ElementType::f32 && are_neighbours_) {
    std::memcpy(values, data + (outputs_[0] + shift) * int64_t{sizeof(float)},
                outputs_.size() * sizeof(float));
  } else if (element == ElementType::f32) {
    read_as(float{}, std::identity{});
  } else if (element == ElementType::i8) {
    read_as(std::int8_t{}, std::identity{});
  } else if (element == ElementType::u8) {
    read_as(std::uint8_t{}, std::identity{});
  } else if (element == ElementType::i16) {
    read_as(std::int16_t{}, std::identity{});
  } else {
    ensure(size_of(element) == 2, "cannot pack weights of ", element);
    read_as(std::uint16_t{}, element == ElementType::f16 ? f16_to_float : bf16_to_float);
  }
}

} // namespace sennit::backend
