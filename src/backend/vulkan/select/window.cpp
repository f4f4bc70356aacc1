#include "backend/vulkan/select/window.hpp"

namespace sennit::vulkan {

int64_t unrolled_taps(const graph::WindowAxis& axis, int64_t most) {
  while (axis.taps % most != 0) {
    --most;
  }
  return most;
}

bool is_depthwise(const Problem& problem) {
  return problem.constant_weights && problem.groups > 1 && problem.channels() == 1 &&
         problem.outputs() == 1;
}

WindowChoice choose_window(const graph::WindowAxis& columns, const memory::Storage& input,
                           const Sizes& output) {
  WindowChoice choice{is_planar(input), 1, unrolled_taps(columns, 8)};
  // A strip pays only where neighbouring outputs see the same inputs.
  if (columns.dilation == 1 && columns.stride < choice.taps) {
    const int64_t longest = columns.stride == 1 ? 4 : 2;
    const int64_t width = output[3].typical();
    choice.strip = divide_up(width, divide_up(width, longest));
  }
  return choice;
}

} // namespace sennit::vulkan
