// Convolutions and pools.
#include "base/limits.hpp"
#include "graph/types.hpp"
#include "import/onnx/operators.hpp"
#include "import/onnx/product_operands.hpp"
#include "import/onnx/windows.hpp"
#include "ops/for_each_index.hpp"
#include "ops/layers.hpp"

namespace sennit::import::onnx {
namespace {

using graph::Window;

/// For sizes from the file that enter arithmetic before any tensor has them.
void require_possible(const Sizes& shape) {
  graph::require_within_limits({ElementType::u8, shape});
}

/// The builder would also take bytes, and give sums of another type than the bias has.
void require_float_operands(Call& call) {
  require_same_element(call.builder(), {call.input(0), call.input(1)});
  require(is_float(call.held_input(0).element), "expected floats");
}

std::optional<NodeId> read_bias(Call& call, const Sizes& result) {
  const std::optional<NodeId> bias = call.optional_input(2);
  if (!bias) {
    return std::nullopt;
  }
  const SizedType actual{call.held_input(2).element, call.builder().shape(*bias)};
  const SizedType expected{call.held_input(0).element, {result[1]}};
  require(actual == expected, "the bias is ", actual, ", expected ", expected);
  return along_channels(call.builder(), *bias, result.size());
}

NodeId convolve(Builder& builder, NodeId input, NodeId weights, const Window& window,
                int64_t groups, int64_t zero_point = 0) {
  return convolve_planes(builder, input, weights, window, zero_point,
                         [&](NodeId maps, NodeId filters, const Window& plane) {
                           return builder.convolution(maps, filters, plane, groups, false,
                                                      zero_point);
                         });
}

NodeIds convolution(Call& call) {
  graph::Builder& builder = call.builder();
  const Sizes taps = read_taps(call, call.held_input(1).node);
  const NodeId held = call.held_input(0).node;
  const Window window = read_window(call, spatial_shape(builder, held), taps);
  const int64_t groups = call.integer("group", 1);

  // Integer dot products run along the input channels, of which groups have too few.
  auto [input, weights, zero_point, scale] =
      read_product_operands(call, 0, groups == 1 ? Arithmetic::integers : Arithmetic::floats);
  const NodeId sums = convolve(builder, input, weights, window, groups, zero_point);
  const Sizes result = builder.shape(sums);
  if (scale) {
    scale = along_channels(builder, *scale, result.size());
  }
  return {scale_and_bias(builder, sums, scale, read_bias(call, result))};
}

/// Sets the pad before an axis of a transposed convolution, and returns the output's extent.
Size fit_transposed_axis(graph::WindowAxis& axis, Size input, int64_t extra,
                         std::optional<Size> wanted, AutoPad rule) {
  require(axis.taps > 0 && axis.stride > 0 && axis.dilation > 0 && axis.pad_before >= 0 &&
              axis.pad_after >= 0 && extra >= 0,
          "taps, strides and dilations must be positive, and pads not negative");
  limits::window_reach.check(std::max({checked_multiply(axis.taps - 1, axis.dilation), axis.stride,
                                       axis.dilation, axis.pad_before, axis.pad_after, extra}));
  const Size whole = (input - 1) * axis.stride + axis.span() + extra;
  if (!wanted && (rule == AutoPad::odd_after || rule == AutoPad::odd_before)) {
    wanted = std::min(whole, input * axis.stride);
  }
  if (!wanted) {
    return whole - axis.pad_before - axis.pad_after;
  }
  require(*wanted > 0, "'output_shape' must be positive");
  require_possible({*wanted});
  const int64_t total = max(whole - *wanted, 0).guarded();
  axis.pad_before = rule == AutoPad::odd_after ? total / 2 : total - total / 2;
  return *wanted;
}

NodeIds convolution_transposed(Call& call) {
  graph::Builder& builder = call.builder();
  require_float_operands(call);
  const NodeId input = call.input(0);
  const NodeId weights = call.input(1);
  const Sizes inputs = spatial_shape(builder, input);
  const size_t rank = inputs.size();
  const Sizes taps = read_taps(call, weights);
  require_length("kernel_shape", taps.size(), rank);
  const Integers strides = sizes_attribute(call, "strides", rank, 1);
  const Integers dilations = sizes_attribute(call, "dilations", rank, 1);
  const Integers pads = sizes_attribute(call, "pads", 2 * rank, 0);
  const Integers extras = sizes_attribute(call, "output_padding", rank, 0);
  const std::optional<Integers> wanted = call.attribute<Integers>("output_shape");
  require_length("output_shape", wanted ? wanted->size() : rank, rank);
  const AutoPad rule = auto_pad(call);
  Window window;
  Sizes outputs;
  for (size_t i = 0; i < rank; ++i) {
    window.push_back({taps[i], strides[i], dilations[i], pads[i], pads[rank + i]});
    outputs.push_back(fit_transposed_axis(window[i], inputs[i], extras[i],
                                          wanted ? std::optional<Size>((*wanted)[i]) : std::nullopt,
                                          rule));
  }
  const auto add_bias = [&](NodeId sums) {
    return scale_and_bias(builder, sums, std::nullopt, read_bias(call, builder.shape(sums)));
  };
  const int64_t groups = call.integer("group", 1);
  const auto plain = [&](NodeId part, NodeId filters, const Window& phase) {
    return convolve(builder, part, filters, phase, groups);
  };
  return {
      transposed_convolution(builder, input, weights, window, groups, outputs, add_bias, plain)};
}

/// A depthwise convolution along time, whose padding is the end of the sequence before.
NodeIds causal_convolution(Call& call) {
  Builder& builder = call.builder();
  require_float_operands(call);
  const NodeId input = call.input(0);
  const Sizes shape = require_rank(builder, input, 3, "input");
  const int64_t taps = require_rank(builder, call.input(1), 3, "weight")[2];
  const graph::WindowAxis axis{taps, 1, call.integer("dilation", 1)};
  require(taps > 0 && axis.dilation > 0, "taps and the dilation must be positive");
  const Sizes history{shape[0], shape[1], checked_multiply(taps - 1, axis.dilation)};
  const NodeId past =
      call.has_input(3) ? call.input(3) : filled(builder, element_of(builder, input), 0, history);
  require_shape(builder, past, history, "past_state");
  const NodeId whole = builder.concat({past, input}, 2);
  const NodeId sums =
      shape[2] == 0 ? input : builder.convolution(whole, call.input(1), {axis}, shape[1]);
  NodeId result = scale_and_bias(builder, sums, std::nullopt, read_bias(call, shape));
  if (call.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}})) {
    result =
        call.invoke("Swish", {Value::of(builder, result)}).as(builder, element_of(builder, result));
  }
  return {result, builder.slice(whole, 2, shape[2], history[2])};
}

struct PoolWindow {
  Window declared;
  /// With the extra padding of a last, partial window.
  Window extended;
};

PoolWindow read_pool_window(Call& call) {
  const Sizes extents = spatial_shape(call.builder(), call.input(0));
  const Sizes taps = required(call.attribute<Integers>("kernel_shape"), "kernel_shape");
  const Window declared = read_window(call, extents, taps);
  Window extended = declared;
  // ONNX's formula for VALID has only whole windows, but ONNX Runtime and shape inference round up.
  // Otherwise it rounds towards zero, which gives a pool that is larger than its input one window.
  const auto extend = call.flag("ceil_mode") ? graph::with_ceil_mode : graph::with_partial_window;
  for (size_t i = 0; i < extents.size(); ++i) {
    extended[i] = extend(declared[i], extents[i]);
  }
  return {declared, extended};
}

/// Pools over the window's axes [first, end), which are one or two.
using PoolAxes = std::function<NodeId(NodeId maps, size_t first, size_t end)>;

/// Every pool is separable, so the axes before the last two take a pass each.
NodeId pool_separately(Builder& builder, NodeId input, const PoolAxes& pool) {
  Sizes shape = builder.shape(input);
  const size_t rank = shape.size();
  if (rank <= 4) {
    return pool(input, 0, rank - 2);
  }
  // The other axes join the batch or the columns, which leaves the channels as they lie.
  const Sizes leading = part_of(shape, 2, rank - 2);
  const Sizes planes{shape[0] * volume(leading), shape[1], shape[rank - 2], shape[rank - 1]};
  NodeId result =
      pool(builder.reshape(moved_axis(builder, input, 1, rank - 3), planes), rank - 4, rank - 2);
  const Sizes pooled = part_of(builder.shape(result), 1, 4);
  result = moved_axis(builder, builder.reshape(result, joined(joined({shape[0]}, leading), pooled)),
                      rank - 3, 1);
  for (size_t axis = 2; axis < rank - 2; ++axis) {
    shape = builder.shape(result);
    const NodeId lines = moved_axis(builder, result, 1, axis - 1);
    Sizes moved = builder.shape(lines);
    const Sizes maps{count_of(moved, 0, axis - 1), shape[1], shape[axis],
                     count_of(shape, axis + 1, rank)};
    result = pool(builder.reshape(lines, maps), axis - 2, axis - 1);
    moved[axis] = builder.shape(result)[2];
    result = moved_axis(builder, builder.reshape(result, moved), axis - 1, 1);
  }
  return result;
}

/// Of the axes [first, end). A single one of several gets the rows, beside columns of one tap.
Window window_part(const Window& window, size_t first, size_t end) {
  Window part = part_of(window, first, end);
  part.resize(std::min<size_t>(window.size(), 2));
  return part;
}

NodeId pool(Builder& builder, NodeId input, const Window& window, graph::Reducer reducer) {
  return pool_separately(builder, input, [&](NodeId maps, size_t first, size_t end) {
    return builder.pool(maps, window_part(window, first, end), reducer);
  });
}

/// Where in the whole input each window first holds its maximum.
NodeId find_maxima(Builder& builder, NodeId input, NodeId maxima, const Window& window,
                   bool is_column_major) {
  const SizedType type{ElementType::i64, builder.shape(maxima)};
  const Sizes taps = taps_of(window);
  const NodeId wide_input = builder.widen(input);
  const NodeId wide_maxima = builder.widen(maxima);
  return ops::for_each_index(
      builder, "find_maxima", type.shape, [&](ops::Arrays& arrays, const Exprs& at) {
        kernel::Builder& code = arrays.code();
        const ops::Array maps = arrays.read(wide_input);
        const Expr peak = arrays.read(wide_maxima).load(at);
        const auto try_tap = [&](Expr number, const Exprs& found) {
          const Exprs tap = delinearize(number, taps);
          Exprs seen = at;
          Expr is_wanted = found[0] < 0;
          for (size_t i = 0; i < window.size(); ++i) {
            const Expr position = seen_position(window[i], at[2 + i], tap[i]);
            is_wanted = is_wanted & is_within(position, maps.extent(2 + i));
            seen[2 + i] = clamped(position, maps.extent(2 + i));
          }
          Expr index = at[0] * maps.extent(1) + at[1];
          for (size_t i = 0; i < window.size(); ++i) {
            const size_t axis = is_column_major ? at.size() - 1 - i : 2 + i;
            index = index * maps.extent(axis) + seen[axis];
          }
          const Expr value = maps.load(seen);
          const Expr is_peak = equal(value, peak) | not_equal(value, value);
          return Exprs{select(is_wanted & is_peak, index, found[0])};
        };
        const Expr index = code.loop(0, volume(taps), 1, {code.index(-1)}, try_tap)[0];
        arrays.write(type).store(at, index);
      })[0];
}

NodeIds max_pool(Call& call) {
  Builder& builder = call.builder();
  if (!call.has_output(1)) {
    call.keep_form();
  }
  const bool is_column_major = call.flag("storage_order");
  const Window window = read_pool_window(call).extended;
  const NodeId maxima = pool(builder, call.input(0), window, graph::Reducer::maximum);
  if (!call.has_output(1)) {
    return {maxima};
  }
  require(volume(spatial_shape(builder, call.input(0))) > 0, "the maps are empty");
  return {maxima, find_maxima(builder, call.input(0), maxima, window, is_column_major)};
}

NodeIds mean_pool(Call& call) {
  Builder& builder = call.builder();
  require(is_float(element_of(builder, call.input(0))), "expected floats");
  const auto [declared, extended] = read_pool_window(call);
  const Window counted = call.flag("count_include_pad") ? declared : unpadded(declared);
  return {pool_separately(builder, call.input(0), [&](NodeId maps, size_t first, size_t end) {
    return average_pool(builder, maps, window_part(extended, first, end),
                        window_part(counted, first, end));
  })};
}

/// The p-norm of whatever `add_up` sums.
NodeId norm(Call& call, const std::function<NodeId(NodeId)>& add_up) {
  Builder& builder = call.builder();
  const int64_t p = call.integer("p", 2);
  require(p > 0, "'p' is ", p, ", expected a positive number");
  const auto raised = [&](const Value& base, double exponent) {
    return call
        .invoke("Pow", {base, Value::of(builder, filled(builder, ElementType::f64, exponent))})
        .node;
  };
  const Value magnitudes = call.invoke("Abs", {Value::of(builder, builder.widen(call.input(0)))});
  const NodeId sums = add_up(raised(magnitudes, static_cast<double>(p)));
  return builder.convert(raised(Value::of(builder, sums), 1 / static_cast<double>(p)),
                         element_of(builder, call.input(0)));
}

NodeIds norm_pool(Call& call) {
  const Window window = read_pool_window(call).extended;
  return {norm(call, [&](NodeId powers) {
    return pool(call.builder(), powers, window, graph::Reducer::sum);
  })};
}

NodeIds global_norm_pool(Call& call) {
  Axes axes = identity_order(spatial_shape(call.builder(), call.input(0)).size() + 2);
  axes.erase(axes.begin(), axes.begin() + 2);
  return {norm(call, [&](NodeId powers) {
    return call.builder().reduce(powers, axes, graph::Reducer::sum);
  })};
}

NodeIds max_unpool(Call& call) {
  Builder& builder = call.builder();
  const SizedType type = builder.type(call.input(0));
  require_shape(builder, call.input(1), type.shape, "I");
  const Sizes inputs = spatial_shape(builder, call.input(0));
  Window window =
      read_window(call, inputs, required(call.attribute<Integers>("kernel_shape"), "kernel_shape"));
  Sizes shape = part_of(type.shape, 0, 2);
  for (size_t i = 0; i < inputs.size(); ++i) {
    shape.push_back(fit_transposed_axis(window[i], inputs[i], 0, std::nullopt, AutoPad::given));
  }
  shape = call.integers_input(2).value_or(shape);
  call.require_within(call.input(1), 0, volume(shape) - 1, "indices");
  const auto flat = [&](NodeId tensor) {
    return Value::of(builder, builder.reshape(tensor, {volume(builder.shape(tensor))}));
  };
  const Value scattered =
      call.invoke("ScatterElements", {flat(filled(builder, type.element, 0, shape)),
                                      flat(call.input(1)), flat(call.input(0))});
  return {builder.reshape(scattered.as(builder, type.element), shape)};
}

/// Each pixel sums the entries of the windows that cover it.
NodeIds columns_to_image(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = builder.widen(call.input(0));
  const Sizes shape = require_rank(builder, input, 3, "input");
  const Sizes image = required(call.integers_input(1), "image_shape");
  const Sizes taps = required(call.integers_input(2), "block_shape");
  require(!image.empty() && element_of(builder, input) != ElementType::boolean,
          "expected an image of numbers");
  require_possible(image);
  const Window window = read_window(call, image, taps);
  const Sizes blocks = output_extents(window, image);
  const Size area = volume(taps);
  require(shape[1] % area == 0 && shape[2] == volume(blocks) && shape[2] > 0, "the input ", shape,
          " does not hold ", blocks, " blocks of ", taps);
  const SizedType type{element_of(builder, input), joined({shape[0], shape[1] / area}, image)};
  const NodeId sums = ops::for_each_index(
      builder, "columns_to_image", type.shape, [&](ops::Arrays& arrays, const Exprs& at) {
        kernel::Builder& code = arrays.code();
        const ops::Array columns = arrays.read(input);
        const auto add_tap = [&](Expr number, const Exprs& sum) {
          const Exprs tap = delinearize(number, taps);
          Expr block = code.index(0);
          Expr is_covered = code.as(kernel::condition_type, 1);
          for (size_t i = 0; i < window.size(); ++i) {
            const Expr start = at[2 + i] - seen_position(window[i], code.index(0), tap[i]);
            const Expr along = clamped(start / window[i].stride, code.index(blocks[i]));
            is_covered = is_covered & equal(along * window[i].stride, start);
            block = block * blocks[i] + along;
          }
          const Expr entry = columns.load({at[0], at[1] * area + number, block});
          return Exprs{select(is_covered, sum[0] + entry, sum[0])};
        };
        const Expr sum = code.loop(0, area, 1, {code.as({type.element}, 0)}, add_tap)[0];
        arrays.write(type).store(at, sum);
      })[0];
  return {builder.convert(sums, element_of(builder, call.input(0)))};
}

} // namespace

OperatorTable window_operators() {
  return {
      {"AveragePool", mean_pool},
      {"CausalConvWithState", causal_convolution},
      {"Col2Im", columns_to_image},
      {"Conv", convolution},
      {"ConvTranspose", convolution_transposed},
      {"GlobalLpPool", global_norm_pool},
      {"LpPool", norm_pool},
      {"MaxPool", max_pool},
      {"MaxUnpool", max_unpool},
  };
}

} // namespace sennit::import::onnx
