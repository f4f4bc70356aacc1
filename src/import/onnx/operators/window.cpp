// Convolutions and pools.
#include "import/layers.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/product_operands.hpp"
#include "import/transposed_convolution.hpp"

namespace sennit::import::onnx {
namespace {

using graph::Window;

enum class AutoPad { given, none, odd_after, odd_before };

/// The extents after the batch and the channels.
Shape spatial_shape(const graph::Builder& builder, NodeId tensor) {
  const Shape shape = builder.shape(tensor);
  require(shape.size() >= 3, "expected at least 3 axes, but got ", shape);
  if (shape.size() > 4) {
    fail_unsupported("windows of ", shape.size() - 2, " axes are not supported");
  }
  return {shape.begin() + 2, shape.end()};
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

Window read_window(Call& call, const Shape& extents, const Shape& taps) {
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

std::optional<NodeId> read_bias(Call& call, const Shape& result) {
  const std::optional<NodeId> bias = call.optional_input(2);
  if (!bias) {
    return std::nullopt;
  }
  const TensorType actual{call.held_input(2).element, call.builder().shape(*bias)};
  const TensorType expected{call.held_input(0).element, {result[1]}};
  require(actual == expected, "the bias is ", actual, ", expected ", expected);
  return along_channels(call.builder(), *bias, result.size());
}

Shape read_taps(Call& call, NodeId weights) {
  Shape taps = spatial_shape(call.builder(), weights);
  const Shape declared = call.attribute<Integers>("kernel_shape").value_or(taps);
  require(declared == taps, "'kernel_shape' is ", declared, ", but the weights have ", taps);
  return taps;
}

NodeIds convolution(Call& call) {
  graph::Builder& builder = call.builder();
  const Shape taps = read_taps(call, call.held_input(1).node);
  const NodeId held = call.held_input(0).node;
  const Window window = read_window(call, spatial_shape(builder, held), taps);
  const int64_t groups = call.integer("group", 1);

  // Integer dot products run along the input channels, of which groups have too few.
  auto [input, weights, zero_point, scale] =
      read_product_operands(call, 0, groups == 1 ? Arithmetic::integers : Arithmetic::floats);
  const NodeId sums = builder.convolution(input, weights, window, groups, false, zero_point);
  const Shape result = builder.shape(sums);
  if (scale) {
    scale = along_channels(builder, *scale, result.size());
  }
  return {scale_and_bias(builder, sums, scale, read_bias(call, result))};
}

/// Sets the pad before an axis of a transposed convolution, and returns the output's extent.
int64_t fit_transposed_axis(graph::WindowAxis& axis, int64_t input, int64_t extra,
                            std::optional<int64_t> wanted, AutoPad rule) {
  require(axis.taps > 0 && axis.stride > 0 && axis.dilation > 0 && axis.pad_before >= 0 &&
              axis.pad_after >= 0 && extra >= 0,
          "taps, strides and dilations must be positive, and pads not negative");
  const int64_t whole = checked_add(checked_add(checked_multiply(input - 1, axis.stride),
                                                checked_multiply(axis.taps - 1, axis.dilation)),
                                    checked_add(extra, 1));
  if (!wanted && (rule == AutoPad::odd_after || rule == AutoPad::odd_before)) {
    wanted = std::min(whole, checked_multiply(input, axis.stride));
  }
  if (!wanted) {
    return whole - checked_add(axis.pad_before, axis.pad_after);
  }
  require(*wanted > 0, "'output_shape' must be positive");
  const int64_t total = std::max<int64_t>(whole - *wanted, 0);
  axis.pad_before = rule == AutoPad::odd_after ? total / 2 : total - total / 2;
  return *wanted;
}

NodeIds convolution_transposed(Call& call) {
  graph::Builder& builder = call.builder();
  const NodeId input = call.input(0);
  const NodeId weights = call.input(1);
  const Shape inputs = spatial_shape(builder, input);
  const size_t rank = inputs.size();
  const Shape taps = read_taps(call, weights);
  require_length("kernel_shape", taps.size(), rank);
  const Integers strides = sizes_attribute(call, "strides", rank, 1);
  const Integers dilations = sizes_attribute(call, "dilations", rank, 1);
  const Integers pads = sizes_attribute(call, "pads", 2 * rank, 0);
  const Integers extras = sizes_attribute(call, "output_padding", rank, 0);
  const std::optional<Integers> wanted = call.attribute<Integers>("output_shape");
  require_length("output_shape", wanted ? wanted->size() : rank, rank);
  const AutoPad rule = auto_pad(call);
  Window window;
  Shape outputs;
  for (size_t i = 0; i < rank; ++i) {
    window.push_back({taps[i], strides[i], dilations[i], pads[i], pads[rank + i]});
    outputs.push_back(fit_transposed_axis(window[i], inputs[i], extras[i],
                                          wanted ? std::optional((*wanted)[i]) : std::nullopt,
                                          rule));
  }
  const auto add_bias = [&](NodeId sums) {
    return scale_and_bias(builder, sums, std::nullopt, read_bias(call, builder.shape(sums)));
  };
  return {transposed_convolution(builder, input, weights, window, call.integer("group", 1), outputs,
                                 add_bias)};
}

struct PoolWindow {
  Window declared;
  /// With the extra padding of `ceil_mode`.
  Window extended;
};

PoolWindow read_pool_window(Call& call) {
  const Shape extents = spatial_shape(call.builder(), call.input(0));
  const Shape taps = required(call.attribute<Integers>("kernel_shape"), "kernel_shape");
  const Window declared = read_window(call, extents, taps);
  Window extended = declared;
  if (call.flag("ceil_mode") && auto_pad(call) == AutoPad::given) {
    for (size_t i = 0; i < extents.size(); ++i) {
      extended[i] = graph::with_ceil_mode(declared[i], extents[i]);
    }
  }
  return {declared, extended};
}

NodeIds max_pool(Call& call) {
  call.ignore("storage_order");
  const Window window = read_pool_window(call).extended;
  return {call.builder().pool(call.input(0), window, graph::Reducer::maximum)};
}

NodeIds mean_pool(Call& call) {
  require(is_float(call.builder()[call.input(0)].type.element), "expected floats");
  const auto [declared, extended] = read_pool_window(call);
  const Window counted = call.flag("count_include_pad") ? declared : unpadded(declared);
  return {average_pool(call.builder(), call.input(0), extended, counted)};
}

} // namespace

OperatorTable window_operators() {
  return {{"AveragePool", mean_pool},
          {"Conv", convolution},
          {"ConvTranspose", convolution_transposed},
          {"MaxPool", keeping_form(max_pool)}};
}

} // namespace sennit::import::onnx
