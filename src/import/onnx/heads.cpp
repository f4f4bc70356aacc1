#include "import/onnx/heads.hpp"

#include "import/onnx/wide_math.hpp"

#include <cmath>

namespace sennit::import::onnx {

using enum ElementType;

int64_t head_count(Call& call, std::string_view name) {
  const int64_t count = required(call.attribute<int64_t>(name), name);
  require(count > 0 && count <= INT32_MAX, '\'', name, "' is ", count);
  return count;
}

std::optional<float> read_scale(Call& call) {
  const float scale = call.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

NodeId float_input(Call& call, size_t index) {
  return as_f32(call.builder(), call.input(index));
}

NodeId split_heads(Builder& builder, NodeId input, int64_t heads) {
  const Sizes shape = builder.shape(input);
  require(shape.size() == 3 && heads > 0 && shape[2] % heads == 0, shape, " does not divide into ",
          heads, " heads");
  return moved_axis(builder, builder.reshape(input, {shape[0], shape[1], heads, shape[2] / heads}),
                    2, 1);
}

NodeId join_heads(Builder& builder, NodeId input) {
  const Sizes shape = builder.shape(input);
  return builder.reshape(moved_axis(builder, input, 1, 2),
                         {shape[0], shape[2], shape[1] * shape[3]});
}

NodeId heads_input(Call& call, size_t index, std::string_view heads) {
  const NodeId input = as_float(call.builder(), call.input(index));
  const int64_t count = call.integer(heads, 0);
  return call.builder().shape(input).size() == 4 ? input
                                                 : split_heads(call.builder(), input, count);
}

NodeId shared_heads(Builder& builder, NodeId input, Size count) {
  const Size own = builder.shape(input)[1];
  require(own > 0 && count % own == 0, own, " heads cannot serve ", count);
  return stretched(builder, input, 1, count / own);
}

NodeId after_past(Call& call, size_t index, NodeId present) {
  Builder& builder = call.builder();
  return call.has_input(index) ? builder.concat({as_float(builder, call.input(index)), present}, 2)
                               : present;
}

NodeId scores_of(Builder& builder, NodeId queries, NodeId keys, std::optional<float> scale) {
  const Sizes shape = builder.shape(queries);
  const NodeId products = matrix_product_of(
      builder, queries, moved_axis(builder, shared_heads(builder, keys, shape[1]), 2, 3));
  const auto width = static_cast<double>(shape[3]);
  return scaled(builder, products, scale ? *scale : 1 / std::sqrt(width));
}

NodeId weighted_values(Builder& builder, NodeId shares, NodeId values) {
  return join_heads(builder, builder.matrix_product(
                                 shares, shared_heads(builder, values, builder.shape(shares)[1])));
}

NodeId soft_capped(Builder& builder, NodeId scores, float cap) {
  return cap > 0 ? builder.map("soft_cap", {scores},
                               [&](const Exprs& x) { return hyperbolic_tangent(x[0] / cap) * cap; })
                 : scores;
}

NodeId masked(Builder& builder, NodeId is_allowed, std::optional<NodeId> bias) {
  const NodeId allowed = bias ? *bias : filled(builder, f32, 0);
  return chosen(builder, is_allowed, allowed,
                filled(builder, element_of(builder, allowed), -HUGE_VAL));
}

NodeId in_window(Builder& builder, const Sizes& scores, NodeId offset, int64_t left,
                 int64_t right) {
  // Positions fit into 32 bits, of which a vector holds twice as many.
  const auto bound = [](int64_t size) {
    return size < 0 ? INT32_MAX : std::min<int64_t>(size, INT32_MAX);
  };
  const NodeIds places{positions(builder, scores[3], 1, i32), positions(builder, scores[2], 2, i32),
                       builder.convert(offset, i32)};
  return builder.map("in_window", places, [&](const Exprs& x) {
    const Expr ahead = x[0] - x[1] - x[2];
    return left < 0 ? ahead <= bound(right) : (ahead >= -bound(left)) & (ahead <= bound(right));
  });
}

NodeId rotated(Builder& builder, NodeId input, const Rotation& rotation) {
  const auto& [cosines, sines, is_interleaved] = rotation;
  const Sizes shape = builder.shape(input);
  const Size half = builder.shape(cosines).back();
  const Size width = 2 * half;
  require(width > 0 && width <= shape[3], "cannot rotate ", width, " of ", shape[3], " features");
  require_broadcast_to(builder, cosines, {shape[0], shape[2], half});
  const int64_t step = is_interleaved ? 2 : 1;
  const NodeIds operands{builder.slice(input, 3, 0, half, step),
                         builder.slice(input, 3, is_interleaved ? Size(1) : half, half, step),
                         with_axis(builder, cosines, 1), with_axis(builder, sines, 1)};
  const NodeIds parts{builder.map("rotate_real", operands,
                                  [](const Exprs& x) { return x[0] * x[2] - x[1] * x[3]; }),
                      builder.map("rotate_imaginary", operands,
                                  [](const Exprs& x) { return x[0] * x[3] + x[1] * x[2]; })};
  const NodeId pairs = builder.reshape(stacked(builder, parts, is_interleaved ? 4 : 3),
                                       {shape[0], shape[1], shape[2], width});
  return builder.concat({pairs, builder.slice(input, 3, width, shape[3] - width)}, 3);
}

} // namespace sennit::import::onnx
