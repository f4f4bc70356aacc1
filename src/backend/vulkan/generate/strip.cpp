#include "backend/vulkan/generate/strip.hpp"

namespace sennit::vulkan {
namespace {

Position checked(Writer& writer, Expr coordinate, Size extent, bool may_be_outside) {
  if (!may_be_outside) {
    return {coordinate, writer.as(kernel::condition_type, 1)};
  }
  const Expr is_inside =
      convert(coordinate, ElementType::u32) < convert(writer.number(extent), ElementType::u32);
  return {select(is_inside, coordinate, 0), is_inside};
}

Expr input_of(const graph::WindowAxis& axis, Expr output, Expr tap) {
  return output * axis.stride + tap * axis.dilation - axis.pad_before;
}

} // namespace

Position position_of(Writer& writer, const graph::WindowAxis& axis, Size extent, Expr output,
                     Expr tap) {
  return checked(writer, input_of(axis, output, tap), extent, axis.is_padded());
}

void Strip::visit(Expr first_tap, int64_t taps, const Load& load, const Add& add) const {
  const Size last_first = round_up(outputs_, length_) - length_;
  std::map<int64_t, Exprs> by_distance;
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t i = 0; i < length_; ++i) {
      const int64_t distance = i * axis_.stride + tap * axis_.dilation;
      Exprs& inputs = by_distance[distance];
      if (inputs.empty()) {
        const Size beyond = last_first * axis_.stride +
                            input_position(axis_, 0, axis_.taps - taps) + distance - inputs_;
        const Expr coordinate = input_of(axis_, first_, first_tap) + distance;
        const bool may_be_outside = distance < axis_.pad_before || beyond.is_open() || beyond >= 0;
        // Without padding, only the spare outputs of the last strip read there. Any value does.
        inputs = load(may_be_outside && !axis_.is_padded()
                          ? checked(w_, minimum(coordinate, w_.number(inputs_) - 1), inputs_, false)
                          : checked(w_, coordinate, inputs_, may_be_outside));
      }
      add(i, tap, inputs);
    }
  }
}

void Strip::for_each_output(const std::function<void(int64_t, Expr)>& body) const {
  int64_t always = length_;
  if (!outputs_.is_always_multiple_of(length_)) {
    always = outputs_.is_open() ? 1 : static_cast<int64_t>(outputs_) % length_;
  }
  for (int64_t i = 0; i < length_; ++i) {
    if (i < always) {
      body(i, first_ + i);
    } else {
      w_.if_then(first_ + i < w_.number(outputs_), [&] { body(i, first_ + i); });
    }
  }
}

} // namespace sennit::vulkan
