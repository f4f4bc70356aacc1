// TOSA's convolution and pooling: their validity rules, and transposes from and to channels-last.
#include "import/layers.hpp"
#include "import/tosa/operators.hpp"

namespace sennit::import::tosa {
namespace {

using graph::Builder;
using Integers = std::vector<int64_t>;

/// The values of `acc_type` that floats may have.
enum Accumulator : int64_t { fp16 = 2, fp32 = 3 };

/// Also takes the weights from [O, rows, columns, C] to [O, C, rows, columns].
NodeId channels_first(Builder& builder, NodeId tensor) {
  return builder.transpose(tensor, {0, 3, 1, 2});
}

NodeId channels_last(Builder& builder, NodeId tensor) {
  return builder.transpose(tensor, {0, 2, 3, 1});
}

/// Sums are always taken in f32, which is at least as exact as either accumulator.
void require_floats(ElementType element, int64_t accumulator) {
  if (is_integer(element)) {
    fail_unsupported("only floats are supported, but 'input' holds ", element);
  }
  require(is_float(element) && element != ElementType::f64, "'input' holds ", element,
          ", which TOSA does not allow here");
  require(accumulator == fp32 || (accumulator == fp16 && element == ElementType::f16),
          "'acc_type' is ", accumulator, ", which does not go with ", element);
}

void require_element(std::string_view name, ElementType actual, ElementType expected) {
  require(actual == expected, "'", name, "' holds ", actual, ", expected ", expected);
}

void require_zero_point(Operands& operands, std::string_view name, ElementType element) {
  const Scalar point = operands.constant(name, 1).front();
  require_element(name, point.type, element);
  require(point.to_double() == 0, "'", name, "' is ", point.to_double(),
          ", but must be 0 for floats");
}

/// `input` is channels-last, and `pad` lists top, bottom, left and right.
graph::Window exact_window(const Shape& input, const Integers& taps, const Integers& stride,
                           const Integers& dilation, const Integers& pad) {
  graph::Window window;
  for (size_t i = 0; i < 2; ++i) {
    const graph::WindowAxis axis{taps[i], stride[i], dilation[i], pad[2 * i], pad[2 * i + 1]};
    const int64_t padded = checked_add(input[1 + i], axis.pad_before + axis.pad_after);
    const int64_t span = checked_add(checked_multiply(axis.taps - 1, axis.dilation), 1);
    require(padded >= span && (padded - span) % axis.stride == 0, "windows of ", span,
            " at stride ", axis.stride, " must cover the ", padded, " padded ",
            i == 0 ? "rows" : "columns", " of ", input, " exactly");
    window.push_back(axis);
  }
  return window;
}

} // namespace

NodeIds avg_pool2d(Builder& builder, Operands& operands) {
  const Integers kernel = operands.integers("kernel", 2, 1);
  const Integers stride = operands.integers("stride", 2, 1);
  const Integers pad = operands.integers("pad", 4, 0);
  const int64_t accumulator = operands.number("acc_type");
  const NodeId input = operands.tensor("input", 4);
  const TensorType type = builder.type(input);
  require_floats(type.element, accumulator);
  require_zero_point(operands, "input_zp", type.element);
  require_zero_point(operands, "output_zp", type.element);
  for (size_t side = 0; side < pad.size(); ++side) {
    require(pad[side] < kernel[side / 2], "'pad' holds ", pad[side],
            ", expected less than the kernel's ", kernel[side / 2]);
  }
  const graph::Window window = exact_window(type.shape, kernel, stride, {1, 1}, pad);
  const NodeId maps = channels_first(builder, input);
  return {channels_last(builder, average_pool(builder, maps, window, unpadded(window)))};
}

NodeIds conv2d(Builder& builder, Operands& operands) {
  const Integers pad = operands.integers("pad", 4, 0);
  const Integers stride = operands.integers("stride", 2, 1);
  const Integers dilation = operands.integers("dilation", 2, 1);
  const int64_t accumulator = operands.number("acc_type");
  const bool local_bound = operands.number("local_bound") != 0;
  const NodeId input = operands.tensor("input", 4);
  const NodeId weight = operands.tensor("weight", 4);
  const NodeId bias = operands.tensor("bias", 1);
  const TensorType type = builder.type(input);
  require_floats(type.element, accumulator);
  require_element("weight", builder[weight].type.element, type.element);
  require_element("bias", builder[bias].type.element, type.element);
  require_zero_point(operands, "input_zp", type.element);
  require_zero_point(operands, "weight_zp", type.element);

  const Shape filters = builder.shape(weight);
  require(filters[3] == type.shape[3], "'weight' ", filters, " takes ", filters[3],
          " channels, but 'input' ", type.shape, " has ", type.shape[3]);
  const int64_t biases = builder.shape(bias)[0];
  require(biases == 1 || biases == filters[0], "'bias' has ", biases, " elements, expected 1 or ",
          filters[0]);
  const graph::Window window =
      exact_window(type.shape, {filters[1], filters[2]}, stride, dilation, pad);

  const NodeId maps = builder.widen(channels_first(builder, input));
  const NodeId sums =
      builder.convolution(maps, channels_first(builder, weight), window, 1, local_bound);
  const NodeId result = add_bias(builder, sums, along_channels(builder, builder.widen(bias), 4));
  return {channels_last(builder, builder.convert(result, type.element))};
}

} // namespace sennit::import::tosa
