// Merges the families, and reads the windows that several of them share.
#include "import/tosa/operators.hpp"

#include "base/limits.hpp"

#include <algorithm>

namespace sennit::import::tosa {

const OperatorTable& operators() {
  static const OperatorTable table = [] {
    OperatorTable all;
    for (const auto family :
         {conversion_operators, element_operators, fourier_operators, layout_operators,
          motion_operators, product_operators, reduction_operators, resize_operators}) {
      all.merge(family());
    }
    return all;
  }();
  return table;
}

graph::Window read_window(const Call& call, const Shape& input, const Integers& taps,
                          const Integers& dilation) {
  constexpr std::array axis_names{"planes", "rows", "columns"};
  const Integers pad = call.integers("pad", 2 * taps.size(), 0);
  const Integers stride = call.integers("stride", taps.size(), 1);
  graph::Window window;
  for (size_t i = 0; i < taps.size(); ++i) {
    const graph::WindowAxis axis{taps[i], stride[i], dilation[i], pad[2 * i], pad[2 * i + 1]};
    const int64_t padded = checked_add(checked_add(input[1 + i], axis.pad_before), axis.pad_after);
    const int64_t span = checked_add(checked_multiply(axis.taps - 1, axis.dilation), 1);
    require(padded >= span && (padded - span) % axis.stride == 0, "windows of ", span,
            " at stride ", axis.stride, " must cover the ", padded, " padded ",
            axis_names[axis_names.size() - taps.size() + i], " of ", input, " exactly");
    limits::window_reach.check(
        std::max({span, axis.stride, axis.dilation, axis.pad_before, axis.pad_after}));
    window.push_back(axis);
  }
  return window;
}

} // namespace sennit::import::tosa
