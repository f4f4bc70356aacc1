#include "graph/compressed.hpp"

#include "base/lists.hpp"

#include <bit>

namespace sennit::graph {
namespace {

using kernel::Expr;
using kernel::Exprs;
using enum ElementType;

/// Divides the last axis into blocks.
NodeId in_blocks(Builder& builder, NodeId tensor, int64_t block) {
  Sizes shape = builder.shape(tensor);
  shape.back() /= block;
  shape.emplace_back(block);
  return builder.reshape(tensor, shape);
}

} // namespace

NodeId unpack(Builder& builder, NodeId bytes, size_t axis, Code code) {
  Sizes shape = builder.shape(bytes);
  const int64_t count = codes_per_byte(code);
  const Sizes after = part_of(shape, axis + 1, shape.size());
  const Tensor shifts(u32, joined({count}, Sizes(after.size(), 1)));
  for (int64_t i = 0; i < count; ++i) {
    shifts.values<uint32_t>()[i] = shift_of(code, i);
  }
  const NodeId spread =
      builder.reshape(bytes, joined(part_of(shape, 0, axis + 1), joined({1}, after)));
  const NodeId values =
      builder.map("decode", {spread, builder.constant(shifts)},
                  [&](const Exprs& x) { return decode(convert(x[0], u32) >> x[1], code); });
  shape[axis] *= count;
  return builder.reshape(values, shape);
}

NodeId spell_out(Builder& builder, const CompressedProduct& product, const NodeIds& operands) {
  const NodeId codes =
      unpack(builder, operands[CompressedProduct::codes], product.packed_axis, product.code);
  NodeIds parts{in_blocks(builder, codes, product.block)};
  for (const NodeId parameter : std::span(operands).subspan(CompressedProduct::scales)) {
    parts.push_back(in_blocks(builder, builder.convert(parameter, f32), 1));
  }
  const NodeId weights = builder.map("dequantize", parts, [&](const Exprs& x) {
    return (x.size() > 2 ? x[0] - x[2] : x[0] - product.zero_point) * x[1];
  });
  const NodeId rows = operands[CompressedProduct::rows];
  return builder.matrix_product(
      product.rounds_input ? round_blocks(builder, rows, product.block) : rows,
      builder.transpose(builder.reshape(weights, builder.shape(codes)), {1, 0}));
}

NodeId round_blocks(Builder& builder, NodeId rows, int64_t block) {
  const NodeId blocks = in_blocks(builder, rows, block);
  const NodeId magnitudes =
      builder.map("magnitude", {blocks}, [](const Exprs& x) { return magnitude_bits(x[0]); });
  const NodeId largest = builder.reduce(magnitudes, {builder.shape(rows).size()}, Reducer::maximum);
  const NodeId result = builder.map("round", {blocks, largest}, [](const Exprs& x) {
    const Expr step = step_for(x[1]);
    return convert(count_steps(x[0], step), f32) * step;
  });
  return builder.reshape(result, builder.shape(rows));
}

Expr magnitude_bits(Expr x) {
  return bit_cast(x, i32) & INT32_MAX;
}

Expr step_for(Expr largest) {
  // The step's reciprocal must be finite.
  return bit_cast(maximum(largest, std::bit_cast<int32_t>(0x1p-100F)), f32) * (1.0F / 127);
}

Expr count_steps(Expr x, Expr step) {
  // Adding this leaves a small whole number in the low bits.
  constexpr float magic = 0x1.8p23F;
  return bit_cast(multiply_add(x, 1 / step, magic), i32) - std::bit_cast<int32_t>(magic);
}

} // namespace sennit::graph
