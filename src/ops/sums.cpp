#include "ops/sums.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/stop.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace sennit::ops {
namespace {

using graph::Builder;
using graph::NodeId;
using graph::NodeIds;
using kernel::Expr;
using kernel::Exprs;
using enum ElementType;

// A centered byte is at most 255 in magnitude. So many products of two sum to less than 2^22, 2^24
// and 2^31.
constexpr int64_t most_small_terms = 64;
constexpr int64_t most_f32_terms = 256;
constexpr int64_t most_i32_terms = 32768;

/// Sums products of bytes into the given type.
using ByteSums = std::function<NodeId(Offset a, Offset b, ElementType sum)>;

/// Takes each factor of i16 apart, into a signed upper and an unsigned lower byte.
NodeId by_bytes(Builder& builder, Offset a, Offset b, ElementType sum, const ByteSums& sums) {
  Offset& wide = builder[a.node].type.element == i16 ? a : b;
  const NodeId whole = wide.node;
  if (builder[whole].type.element != i16) {
    return builder.convert(sums(a, b, sum), sum);
  }
  const auto sum_part = [&](int shift, ElementType element) {
    wide.node = builder.map("byte", {whole},
                            [&](const Exprs& x) { return convert(x[0] >> shift, element); });
    return by_bytes(builder, a, b, sum, sums);
  };
  return builder.map("join_bytes", {sum_part(8, i8), sum_part(0, u8)},
                     [](const Exprs& x) { return (x[0] << 8) + x[1]; });
}

/// Whether the graph's integer form takes these weights, and its i32 is wide enough.
bool suits_integer_form(const Builder& builder, Offset weights, int64_t terms, ElementType sum) {
  return builder[weights.node].is<graph::Constant>() && (sum == i32 || terms <= most_i32_terms);
}

NodeId integer_weights(Builder& builder, Offset weights) {
  const bool stays = weights.zero_point == 0 && builder[weights.node].type.element == i8;
  return stays ? weights.node : centered(builder, weights, i16);
}

NodeId to_integers(Builder& builder, NodeId sums, int64_t terms) {
  if (terms > most_small_terms) {
    return builder.convert(sums, i32);
  }
  // Adding this leaves a small whole number in the low bits, and spares a conversion's saturation.
  const Scalar magic = Scalar::from_double(f32, 0x1.8p23);
  return builder.map("to_integer", {sums}, [&](const Exprs& x) {
    return bit_cast(x[0] + magic.to_double(), i32) - magic.bits;
  });
}

NodeId split_axis(Builder& builder, NodeId input, size_t axis, int64_t outer) {
  Sizes shape = builder.shape(input);
  shape[axis] /= outer;
  shape.insert(shape.begin() + static_cast<int64_t>(axis), outer);
  return builder.reshape(input, shape);
}

/// Divides the terms into runs that f32 sums exactly, as one more leading axis. The ranks are
/// equal.
NodeId multiply_in_runs(Builder& builder, Offset a, Offset b, ElementType sum) {
  const size_t rows = builder.shape(a.node).size() - 2;
  const Size terms = builder.shape(a.node).back();
  const int64_t runs = divide_up(terms, most_f32_terms);
  const auto in_runs = [&](Offset factor, size_t axis) {
    const Offset floats{centered(builder, factor, f32)};
    return split_axis(builder, pad(builder, floats, axis, 0, round_up(terms, runs) - terms), axis,
                      runs);
  };
  Axes order = identity_order(rows + 3);
  std::swap(order[rows], order[rows + 1]);
  const NodeId left = builder.transpose(in_runs(a, rows + 1), order);
  const NodeId parts = to_integers(builder, builder.matrix_product(left, in_runs(b, rows)), terms);
  Sizes shape = builder.shape(parts);
  shape.erase(shape.begin() + static_cast<int64_t>(rows));
  return builder.reshape(builder.reduce(builder.convert(parts, sum), {rows}, graph::Reducer::sum),
                         shape);
}

NodeId multiply_bytes(Builder& builder, Offset a, Offset b, ElementType sum) {
  const Sizes shape = builder.shape(b.node);
  const bool is_one_matrix = volume({shape.begin(), shape.end() - 2}) == 1;
  return is_one_matrix && suits_integer_form(builder, b, shape[shape.size() - 2], sum)
             ? builder.matrix_product(a.node, integer_weights(builder, b), a.zero_point)
             : multiply_in_runs(builder, a, b, sum);
}

/// The weights of each group, times a matrix whose columns are the windows.
NodeId convolve_unfolded(Builder& builder, Offset input, Offset weights,
                         const graph::Convolution& convolution, ElementType sum) {
  input.node = unfold(builder, input, 3, convolution.window[1]);
  input.node =
      builder.transpose(unfold(builder, input, 2, convolution.window[0]), {0, 1, 3, 5, 2, 4});
  const Sizes seen = builder.shape(input.node);
  const int64_t groups = convolution.groups;
  const Size outputs = builder.shape(weights.node)[0];
  const int64_t terms = seen[1] / groups * seen[2] * seen[3];
  input.node = builder.reshape(input.node, {seen[0], groups, terms, seen[4] * seen[5]});
  weights.node = builder.reshape(weights.node, {1, groups, outputs / groups, terms});
  return builder.reshape(multiply_in_runs(builder, weights, input, sum),
                         {seen[0], outputs, seen[4], seen[5]});
}

NodeId convolve_bytes(Builder& builder, Offset input, Offset weights,
                      const graph::Convolution& convolution, ElementType sum) {
  const Sizes filters = builder.shape(weights.node);
  const Size terms = volume(filters) / filters[0];
  const bool has_integer_form = suits_integer_form(builder, weights, terms, sum);
  // Integer dot products run along the input channels, of which groups have too few.
  if (terms <= most_f32_terms && (convolution.groups > 1 || !has_integer_form)) {
    const NodeId floats = centered(builder, input, f32);
    const NodeId sums = builder.convolution(floats, centered(builder, weights, f32),
                                            convolution.window, convolution.groups, true);
    return to_integers(builder, sums, terms);
  }
  return has_integer_form
             ? builder.convolution(input.node, integer_weights(builder, weights),
                                   convolution.window, convolution.groups, true, input.zero_point)
             : convolve_unfolded(builder, input, weights, convolution, sum);
}

} // namespace

ElementType sum_element(ElementType input) {
  return is_float(input) ? f32 : input == i16 ? i64 : i32;
}

NodeId centered(Builder& builder, Offset tensor, ElementType element) {
  return builder.map("center", {tensor.node}, [&](const Exprs& x) {
    const Expr value = convert(x[0], element);
    return tensor.zero_point == 0 ? value : value - tensor.zero_point;
  });
}

NodeId convolve(Builder& builder, Offset input, Offset weights,
                const graph::Convolution& convolution) {
  const ElementType sum = sum_element(builder[input.node].type.element);
  if (sum == f32) {
    return builder.convolution(builder.widen(input.node), weights.node, convolution.window,
                               convolution.groups, convolution.exact_sum);
  }
  return by_bytes(builder, input, weights, sum, [&](Offset a, Offset b, ElementType element) {
    return convolve_bytes(builder, a, b, convolution, element);
  });
}

NodeId multiply(Builder& builder, Offset a, Offset b) {
  const ElementType sum = sum_element(builder[a.node].type.element);
  return sum == f32
             ? builder.matrix_product(builder.widen(a.node), b.node)
             : by_bytes(builder, a, b, sum, std::bind_front(multiply_bytes, std::ref(builder)));
}

NodeId unfold(Builder& builder, Offset input, size_t axis, const graph::WindowAxis& window) {
  const int64_t extent = builder.shape(input.node)[axis];
  const Sizes table{graph::output_extent(window, extent), window.taps};
  limits::generated_elements.check(volume(table));
  if (!std::in_range<std::int32_t>(extent)) {
    fail_unsupported("an axis of ", extent, " elements is too long to divide into windows");
  }
  const Tensor positions(i32, table);
  int64_t index = 0;
  for (std::int32_t& position : positions.values<std::int32_t>()) {
    throw_if_stopped();
    const int64_t seen = graph::input_position(window, index / window.taps, index % window.taps);
    position = static_cast<std::int32_t>(seen >= 0 && seen < extent ? seen : extent);
    ++index;
  }
  const NodeId padded = pad(builder, input, axis, 0, window.is_padded() ? 1 : 0);
  return builder.gather(padded, builder.constant(positions), axis);
}

NodeId pad(Builder& builder, Offset input, size_t axis, Size before, Size after) {
  const Scalar fill = Scalar::from_integer(builder[input.node].type.element, input.zero_point);
  return builder.pad(input.node, axis, before, after, builder.scalar(fill));
}

} // namespace sennit::ops
