#include "backend/vulkan/generate/strip.hpp"

namespace sennit::vulkan {
namespace {

Position checked(Expr coordinate, int64_t extent, bool may_be_outside) {
  if (!may_be_outside) {
    return {coordinate, coordinate.builder->as(kernel::condition_type, 1)};
  }
  const Expr is_inside = convert(coordinate, ElementType::u32) < extent;
  return {select(is_inside, coordinate, 0), is_inside};
}

Expr input_of(const graph::WindowAxis& axis, Expr output, Expr tap) {
  return output * axis.stride + tap * axis.dilation - axis.pad_before;
}

} // namespace

Position position_of(const graph::WindowAxis& axis, int64_t extent, Expr output, Expr tap) {
  return checked(input_of(axis, output, tap), extent, axis.is_padded());
}

void Strip::visit(Expr first_tap, int64_t taps, const Load& load, const Add& add) const {
  const int64_t last_first = round_up(outputs_, length_) - length_;
  std::map<int64_t, Exprs> by_distance;
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t i = 0; i < length_; ++i) {
      const int64_t distance = i * axis_.stride + tap * axis_.dilation;
      Exprs& inputs = by_distance[distance];
      if (inputs.empty()) {
        const int64_t farthest = input_position(axis_, last_first, axis_.taps - taps) + distance;
        inputs = load(checked(input_of(axis_, first_, first_tap) + distance, inputs_,
                              distance < axis_.pad_before || farthest >= inputs_));
      }
      add(i, tap, inputs);
    }
  }
}

void Strip::for_each_output(Writer& writer, const std::function<void(int64_t, Expr)>& body) const {
  const int64_t always = outputs_ % length_ == 0 ? length_ : outputs_ % length_;
  for (int64_t i = 0; i < length_; ++i) {
    if (i < always) {
      body(i, first_ + i);
    } else {
      writer.if_then(first_ + i < outputs_, [&] { body(i, first_ + i); });
    }
  }
}

} // namespace sennit::vulkan
