// Reads windows from attributes, and folds the axes beyond two into the channels.
#include "import/onnx/windows.hpp"

#include "base/stop.hpp"
#include "ops/sums.hpp"
#include "ops/tensors.hpp"

namespace sennit::import::onnx {

using graph::Window;

Sizes spatial_shape(const Builder& builder, NodeId tensor) {
  const Sizes shape = builder.shape(tensor);
  require(shape.size() >= 3, "expected at least 3 axes, but got ", shape);
  return part_of(shape, 2, shape.size());
}

Integers sizes_attribute(Call& call, std::string_view name, size_t count, int64_t fallback) {
  Integers sizes = call.attribute<Integers>(name).value_or(Integers(count, fallback));
  require_length(name, sizes.size(), count);
  return sizes;
}

AutoPad auto_pad(Call& call) {
  return call.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::given},
                                           {"", AutoPad::given},
                                           {"VALID", AutoPad::none},
                                           {"SAME_UPPER", AutoPad::odd_after},
                                           {"SAME_LOWER", AutoPad::odd_before}});
}

Window read_window(Call& call, const Sizes& extents, const Sizes& taps) {
  const size_t rank = extents.size();
  require_length("kernel_shape", taps.size(), rank);
  const Integers strides = sizes_attribute(call, "strides", rank, 1);
  const Integers dilations = sizes_attribute(call, "dilations", rank, 1);
  const Integers pads = sizes_attribute(call, "pads", 2 * rank, 0);
  const AutoPad rule = auto_pad(call);
  Window window;
  for (size_t i = 0; i < rank; ++i) {
    graph::WindowAxis axis{taps[i], strides[i], dilations[i]};
    if (rule == AutoPad::given) {
      axis.pad_before = pads[i];
      axis.pad_after = pads[rank + i];
    } else if (rule != AutoPad::none) {
      axis = graph::with_same_padding(axis, extents[i], rule == AutoPad::odd_after);
    }
    window.push_back(axis);
  }
  return window;
}

Sizes read_taps(Call& call, NodeId weights) {
  Sizes taps = spatial_shape(call.builder(), weights);
  const Sizes declared = call.attribute<Integers>("kernel_shape").value_or(taps);
  require(declared == taps, "'kernel_shape' is ", declared, ", but the weights have ", taps);
  return taps;
}

Sizes taps_of(const Window& window) {
  Sizes taps;
  for (const graph::WindowAxis& axis : window) {
    taps.push_back(axis.taps);
  }
  return taps;
}

Sizes output_extents(const Window& window, const Sizes& inputs) {
  Sizes outputs;
  for (size_t i = 0; i < window.size(); ++i) {
    outputs.push_back(graph::output_extent(window[i], inputs[i]));
  }
  return outputs;
}

NodeId convolve_planes(Builder& builder, NodeId input, NodeId weights, const Window& window,
                       int64_t zero_point, const Convolve& convolve) {
  if (window.size() == 1) {
    const NodeId row = with_axis(builder, input, 2);
    return picked(builder, convolve(row, with_axis(builder, weights, 2), {{}, window[0]}), 2, 0);
  }
  if (window.size() == 2) {
    return convolve(input, weights, window);
  }
  // Each tap sees a slice of the planes. Within a group, the taps' channels lie side by side.
  const graph::WindowAxis& depth = window[0];
  const Sizes given = builder.shape(input);
  const Size count = graph::output_extent(depth, given[2]);
  const Sizes plane = part_of(given, 3, given.size());
  const Sizes filter = builder.shape(weights);
  require(filter.size() == given.size() && filter[1] > 0 && given[1] % filter[1] == 0,
          "the weights ", filter, " do not fit the input ", given);
  const Sizes grouped = joined({given[0] * count, given[1] / filter[1], filter[1]}, plane);
  const NodeId padded = moved_axis(
      builder, ops::pad(builder, {input, zero_point}, 2, depth.pad_before, depth.pad_after), 2, 1);
  NodeIds seen;
  for (int64_t tap = 0; tap < depth.taps; ++tap) {
    throw_if_stopped();
    seen.push_back(builder.reshape(
        builder.slice(padded, 1, tap * depth.dilation, count, depth.stride), grouped));
  }
  const NodeId planes =
      builder.reshape(builder.concat(seen, 2), joined({grouped[0], given[1] * depth.taps}, plane));
  const NodeId filters = builder.reshape(
      moved_axis(builder, weights, 2, 1),
      joined({filter[0], filter[1] * depth.taps}, part_of(filter, 3, filter.size())));
  const NodeId sums = convolve_planes(builder, planes, filters, {window.begin() + 1, window.end()},
                                      zero_point, convolve);
  const Sizes shape = builder.shape(sums);
  const Sizes split = joined({given[0], count}, part_of(shape, 1, shape.size()));
  return moved_axis(builder, builder.reshape(sums, split), 1, 2);
}

Expr seen_position(const graph::WindowAxis& axis, Expr output, Expr tap) {
  return output * axis.stride + tap * axis.dilation - axis.pad_before;
}

} // namespace sennit::import::onnx
