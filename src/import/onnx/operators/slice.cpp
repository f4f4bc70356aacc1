// Operators that cut tensors into parts, or put them together from parts.
#include "import/onnx/compressed_weights.hpp"
#include "import/onnx/operators.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace sennit::import::onnx {
namespace {

size_t read_axis(Call& call, int64_t axis) {
  return resolve_axis(axis, call.builder().shape(call.input(0)).size());
}

NodeIds concat(Call& call) {
  Builder& builder = call.builder();
  NodeIds parts = call.inputs();
  const auto is_empty = [&](NodeId part) { return volume(builder.shape(part)) == 0; };
  if (!std::ranges::all_of(parts, is_empty)) {
    // As in ONNX Runtime, the other sizes of an empty operand do not matter.
    require_same_element(builder, parts);
    std::erase_if(parts, is_empty);
  }
  const int64_t axis = required(call.attribute<int64_t>("axis"), "axis");
  return {builder.concat(parts, resolve_axis(axis, builder.shape(parts[0]).size()))};
}

NodeIds gather(Call& call) {
  Builder& builder = call.builder();
  const Value data = call.packed_input(0);
  const Sizes shape = data.shape(builder);
  const size_t axis = resolve_axis(call.integer("axis", 0), shape.size());
  const bool is_table = data.quantization && is_quantized_constant(builder, data) &&
                        (data.packed || !per_tensor(builder, *data.quantization));
  if (is_table) {
    call.declare_results(data.element);
  } else {
    call.keep_form();
  }
  const NodeId result = is_table ? gather_quantized(builder, data, call.input(1), axis)
                                 : builder.gather(call.input(0), call.input(1), axis);
  // The builder has tested constant indices.
  if (const graph::Node& indices = builder[call.input(1)];
      !indices.is<graph::Constant>() || indices.has_open_sizes()) {
    call.require_indices(call.input(1), shape[axis]);
  }
  return {result};
}

Sizes split_sizes(Call& call, Size extent) {
  const auto parts = static_cast<int64_t>(call.output_count());
  const int64_t declared = call.integer("num_outputs", parts);
  require(parts > 0 && declared == parts, "'num_outputs' is ", declared, ", but there are ", parts,
          " outputs");
  Sizes sizes = call.sizes("split", 1, 13).value_or(Sizes());
  if (sizes.empty()) {
    require(call.opset() >= 18 || extent % parts == 0, "an extent of ", extent,
            " does not split into ", parts, " equal parts");
    sizes.assign(parts, divide_up(extent, parts));
    sizes.back() = extent - checked_multiply(sizes.front(), parts - 1);
  }
  if (std::ssize(sizes) != parts ||
      std::ranges::any_of(sizes, [](Size size) { return size < 0; }) ||
      std::accumulate(sizes.begin(), sizes.end(), Size(0), checked_add<Size, Size>) != extent) {
    fail_invalid("an extent of ", extent, " does not split into ", parts, " parts of ",
                 listed(sizes));
  }
  return sizes;
}

NodeIds split(Call& call) {
  const size_t axis = read_axis(call, call.integer("axis", 0));
  NodeIds parts;
  Size start = 0;
  for (const Size size : split_sizes(call, call.builder().shape(call.input(0))[axis])) {
    parts.push_back(call.builder().slice(call.input(0), axis, start, size));
    start += size;
  }
  return parts;
}

NodeId slice_axis(Builder& builder, NodeId input, size_t axis, Size start, Size end, int64_t step) {
  require(step != 0, "the step of axis ", axis, " is zero");
  const Size extent = builder.shape(input)[axis];
  if (extent == 0) {
    return input;
  }
  const auto bound = [&](Size index, Size least) {
    return index < -extent
               ? least
               : std::min(index < 0 ? index + extent : index, step > 0 ? extent : extent - 1);
  };
  // To ONNX Runtime, and so to exporters, the largest integer means "to the end" in both
  // directions.
  const bool is_open = step < 0 && (end == std::numeric_limits<int32_t>::max() ||
                                    end == std::numeric_limits<int64_t>::max());
  end = is_open ? Size(std::numeric_limits<int64_t>::min()) : end;
  const Size first = bound(start, 0);
  const Size distance = bound(end, step > 0 ? 0 : -1) - first;
  if (step > 0 ? distance <= 0 : distance >= 0) {
    return builder.slice(input, axis, 0, 0);
  }
  const Size count = (distance + (step > 0 ? -1 : 1)) / step + 1;
  return builder.slice(input, axis, first, count, count > 1 ? step : 1);
}

NodeIds slice(Call& call) {
  constexpr int64_t inputs_since = 10;
  const Sizes starts = required(call.sizes("starts", 1, inputs_since), "starts");
  const Sizes ends = required(call.sizes("ends", 2, inputs_since), "ends");
  const size_t count = starts.size();
  Integers leading(count);
  std::iota(leading.begin(), leading.end(), 0);
  const Integers given_axes = call.integers("axes", 3, inputs_since).value_or(leading);
  const Integers steps = call.integers_input(4).value_or(Integers(count, 1));
  require(ends.size() == count && given_axes.size() == count && steps.size() == count,
          "'starts', 'ends', 'axes' and 'steps' must be equally long, but have ", count, ", ",
          ends.size(), ", ", given_axes.size(), " and ", steps.size(), " entries");
  NodeId result = call.input(0);
  const Axes axes = resolve_axes(given_axes, call.builder().shape(result).size());
  for (size_t i = 0; i < count; ++i) {
    result = slice_axis(call.builder(), result, axes[i], starts[i], ends[i], steps[i]);
  }
  return {result};
}

NodeIds tile(Call& call) {
  NodeId result = call.input(0);
  const size_t rank = call.builder().shape(result).size();
  const Sizes repeats = required(call.sizes_input(1), "repeats");
  require_length("repeats", repeats.size(), rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    require(repeats[axis] >= 0, "'repeats' holds ", repeats[axis]);
    result = tiled(call.builder(), result, axis, repeats[axis]);
  }
  return {result};
}

enum class PadMode { constant, edge, reflect, wrap };
enum class Side { before, after };

/// What repeats outwards on one side, or as much of it as `amount` elements need.
NodeId pad_pattern(Builder& builder, NodeId input, size_t axis, PadMode mode, Side side,
                   Size amount) {
  const Size last = builder.shape(input)[axis] - 1;
  require(last >= 0, "axis ", axis, " is empty, so only a constant can pad it");
  if (mode == PadMode::wrap) {
    return input;
  }
  if (mode == PadMode::edge || last == 0) {
    return builder.slice(input, axis, side == Side::before ? Size(0) : last, 1);
  }
  const bool is_before = side == Side::before;
  const NodeId mirrored = builder.slice(input, axis, is_before ? last : last - 1, last, -1);
  if (amount <= last) {
    return mirrored;
  }
  const NodeId upright = builder.slice(input, axis, is_before ? 0 : 1, last);
  return builder.concat(is_before ? NodeIds{upright, mirrored} : NodeIds{mirrored, upright}, axis);
}

NodeId pad_side(Builder& builder, NodeId input, size_t axis, PadMode mode, Side side, Size amount) {
  if (amount <= 0) {
    return builder.slice(input, axis, 0, 0);
  }
  const NodeId pattern = pad_pattern(builder, input, axis, mode, side, amount);
  const Size period = builder.shape(pattern)[axis];
  const NodeId repeated = tiled(builder, pattern, axis, (amount - 1) / period + 1);
  const Size surplus = builder.shape(repeated)[axis] - amount;
  return builder.slice(repeated, axis, side == Side::before ? surplus : Size(0), amount);
}

NodeId pad_fill(Call& call) {
  Builder& builder = call.builder();
  const ElementType element = builder[call.input(0)].type.element;
  if (call.opset() < 11) {
    return builder.scalar(Scalar::from_double(element, call.real("value", 0)));
  }
  // Some exporters write an empty tensor where they mean the default.
  const std::optional<NodeId> given = call.optional_input(2);
  if (!given || volume(builder.shape(*given)) == 0) {
    return builder.scalar(Scalar{element});
  }
  require_same_element(builder, {call.input(0), *given});
  return builder.reshape(*given, {});
}

NodeIds pad(Call& call) {
  Builder& builder = call.builder();
  const auto mode = call.choice<PadMode>("mode", {{"constant", PadMode::constant},
                                                  {"edge", PadMode::edge},
                                                  {"reflect", PadMode::reflect},
                                                  {"wrap", PadMode::wrap}});
  NodeId result = call.input(0);
  const size_t rank = builder.shape(result).size();
  const std::optional<Integers> given_axes = call.integers_input(3);
  const Axes axes = given_axes ? resolve_axes(*given_axes, rank) : identity_order(rank);
  const Sizes pads = required(call.sizes("pads", 1, 11), "pads");
  require_length("pads", pads.size(), 2 * axes.size());
  const NodeId fill = pad_fill(call);
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = axes[i];
    const Size before = pads[i];
    const Size after = pads[axes.size() + i];
    if (mode == PadMode::constant || (before <= 0 && after <= 0)) {
      result = builder.pad(result, axis, before, after, fill);
      continue;
    }
    const NodeId kept =
        builder.pad(result, axis, std::min<Size>(before, 0), std::min<Size>(after, 0), fill);
    result = builder.concat({pad_side(builder, kept, axis, mode, Side::before, before), kept,
                             pad_side(builder, kept, axis, mode, Side::after, after)},
                            axis);
  }
  return {result};
}

NodeIds center_crop_pad(Call& call) {
  Builder& builder = call.builder();
  NodeId result = call.input(0);
  const SizedType type = builder.type(result);
  const std::optional<Integers> given = call.attribute<Integers>("axes");
  const size_t rank = type.shape.size();
  const Axes axes = given ? resolve_axes(*given, rank) : identity_order(rank);
  const Sizes wanted = required(call.sizes_input(1), "shape");
  require_length("shape", wanted.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    require(wanted[i] >= 0, "'shape' holds ", wanted[i]);
    const Size growth = wanted[i] - type.shape[axes[i]];
    result = builder.pad(result, axes[i], growth / 2, growth - growth / 2,
                         filled(builder, type.element, 0));
  }
  return {result};
}

} // namespace

OperatorTable slice_operators() {
  return {
      {"CenterCropPad", center_crop_pad},
      {"Concat", concat},
      {"Gather", gather},
      {"Pad", pad},
      {"Slice", keeping_form(slice)},
      {"Split", keeping_form(split)},
      {"Tile", keeping_form(tile)},
  };
}

} // namespace sennit::import::onnx
