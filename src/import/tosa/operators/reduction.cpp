// Reductions over an axis or over windows.
#include "base/limits.hpp"
#include "import/tosa/operators.hpp"
#include "import/tosa/scaling.hpp"
#include "ops/layers.hpp"
#include "ops/sums.hpp"

#include <bit>

namespace sennit::import::tosa {
namespace {

using graph::Reducer;
using enum ElementType;

/// Also the mask of a float's magnitude.
constexpr int64_t greatest_key = std::numeric_limits<std::int32_t>::max();

/// Integers that are ordered as the floats are, with NaNs above or below all the others.
NodeId to_keys(Builder& builder, NodeId floats, bool nans_are_greatest) {
  return builder.map("to_key", {floats}, [&](const Exprs& x) {
    const Expr bits = bit_cast(x[0], i32);
    const Expr magnitude = bits & greatest_key;
    return select(equal(x[0], x[0]), select(bits < 0, -magnitude, magnitude),
                  nans_are_greatest ? greatest_key : -greatest_key);
  });
}

/// Applies a minimum or a maximum, which by itself passes NaNs on, as `nan_mode` says.
NodeId extreme(const Call& call, NodeId input, Reducer reducer,
               const std::function<NodeId(NodeId)>& reduce) {
  if (!call.ignores_nans(input)) {
    return reduce(input);
  }
  Builder& builder = call.builder();
  const NodeId keys = reduce(to_keys(builder, input, reducer == Reducer::minimum));
  const NodeId floats = builder.map("from_key", {keys}, [](const Exprs& x) {
    return bit_cast(absolute(x[0]) | (x[0] & ~greatest_key), f32);
  });
  return builder.convert(floats, call.result_element());
}

Operator reduction(std::string_view operands, std::string_view types, Reducer reducer) {
  const auto lower = [=](const Call& call) -> NodeIds {
    Builder& builder = call.builder();
    const NodeId input = call.tensor("input");
    const Frame frame(builder, {input});
    const auto reduce = [&](NodeId values) {
      return builder.reduce(values, {frame.axis(call.axis(input))}, reducer);
    };
    const NodeId values = frame.enter(input);
    if (call.result_element() == boolean) {
      return {frame.leave(builder.convert(reduce(builder.convert(values, u8)), boolean))};
    }
    const bool is_extreme = reducer == Reducer::minimum || reducer == Reducer::maximum;
    return {frame.leave(is_extreme ? extreme(call, values, reducer, reduce) : reduce(values))};
  };
  return {{operands, types}, lower};
}

/// The least position that holds the maximum.
NodeIds argmax(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = call.tensor("input");
  const TensorType type = builder.type(input);
  const size_t axis = call.axis(input);
  const Frame frame(builder, {input});
  NodeId keys = frame.enter(input);
  if (is_float(type.element)) {
    keys = to_keys(builder, keys, !call.ignores_nans(input));
  }
  const NodeId found = find_extreme(builder, keys, frame.axis(axis), Reducer::maximum, false);
  Shape shape = type.shape;
  shape.erase(shape.begin() + static_cast<int64_t>(axis));
  return {builder.reshape(frame.leave(found), shape)};
}

graph::Window read_pool_window(const Call& call, NodeId input) {
  const Integers kernel = call.integers("kernel", 2, 1);
  const Integers pad = call.integers("pad", 4, 0);
  for (size_t side = 0; side < pad.size(); ++side) {
    require(pad[side] < kernel[side / 2], "'pad' holds ", pad[side],
            ", expected less than the kernel's ", kernel[side / 2]);
  }
  return read_window(call, call.builder().shape(input), kernel, {1, 1});
}

NodeIds max_pool2d(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = call.tensor("input", 4);
  const graph::Window window = read_pool_window(call, input);
  const auto pool = [&](NodeId maps) { return builder.pool(maps, window, Reducer::maximum); };
  const NodeId maps = channels_first(builder, input);
  return {channels_last(builder, extreme(call, maps, Reducer::maximum, pool))};
}

/// Divides the sum of each window by its number of inputs, as TOSA rounds that.
Scaling reciprocal_counts(const Shape& maps, const graph::Window& window) {
  // Along an axis without padding, all the windows are alike.
  const auto kinds = [&](size_t i) {
    return window[i].is_padded() ? output_extent(window[i], maps[2 + i]) : Size(1);
  };
  Scaling scaling{.shape = {kinds(0), kinds(1)}};
  limits::tosa_list.check(element_count(scaling.shape));
  for (int64_t row = 0; row < scaling.shape[0]; ++row) {
    for (int64_t column = 0; column < scaling.shape[1]; ++column) {
      const int64_t count =
          taps_within(window[0], row, 0, maps[2]) * taps_within(window[1], column, 0, maps[3]);
      const int64_t bits = std::bit_width(static_cast<uint64_t>(count - 1));
      scaling.multipliers.push_back(checked_multiply((1 << 30) + 1, int64_t{1} << bits) / count);
      scaling.shifts.push_back(30 + bits);
    }
  }
  return scaling;
}

NodeIds avg_pool2d(const Call& call) {
  Builder& builder = call.builder();
  const NodeId input = call.tensor("input", 4);
  const int64_t output_zero_point = call.zero_point("output_zp");
  const Offset maps{channels_first(builder, input), call.zero_point("input_zp")};
  const graph::Window window = read_pool_window(call, input);
  const ElementType element = call.result_element();
  if (is_float(element)) {
    return {channels_last(builder, average_pool(builder, maps.node, window, unpadded(window)))};
  }
  const NodeId sums = builder.pool(centered(builder, maps, i32), window, Reducer::sum);
  Scaling scaling = reciprocal_counts(builder.shape(maps.node), window);
  scaling.target = element;
  scaling.output_zero_point = output_zero_point;
  return {channels_last(builder, rescale(builder, sums, scaling, element))};
}

} // namespace

OperatorTable reduction_operators() {
  constexpr std::string_view plain = "axis | input:0 -> 0";
  constexpr std::string_view with_nan_mode = "axis nan_mode | input:0 -> 0";
  constexpr std::string_view ordered = "i8, i16, i32, f16, bf16, f32";
  constexpr std::string_view pooled = "i8, i16, f8e4m3, f8e5m2, f16, bf16, f32";
  return {
      {"REDUCE_ALL", reduction(plain, "bool", Reducer::minimum)},
      {"REDUCE_ANY", reduction(plain, "bool", Reducer::maximum)},
      {"REDUCE_MAX", reduction(with_nan_mode, ordered, Reducer::maximum)},
      {"REDUCE_MIN", reduction(with_nan_mode, ordered, Reducer::minimum)},
      {"REDUCE_PRODUCT", reduction(plain, "f16, bf16, f32", Reducer::product)},
      {"REDUCE_SUM", reduction(plain, "i32, f16, bf16, f32", Reducer::sum)},
      {"ARGMAX", {{"axis nan_mode | input:0 -> i32", pooled}, argmax}},
      {"MAX_POOL2D", {{"kernel stride pad nan_mode | input:0 -> 0", pooled}, max_pool2d}},
      {"AVG_POOL2D",
       {{"kernel stride pad acc_type:1 | input:0 input_zp:0 output_zp:0 -> 0",
         "i8 i32, i16 i32, f8e4m3 f16, f8e5m2 f16, f16 f16, f16 f32, bf16 f32, f32 f32"},
        avg_pool2d}},
  };
}

} // namespace sennit::import::tosa
