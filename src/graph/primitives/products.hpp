// Sums of products: convolution, matrix product and attention.
#pragma once

#include "graph/codes.hpp"
#include "graph/primitive.hpp"
#include "graph/window.hpp"
#include "kernel/ir.hpp"

namespace sennit::graph {

/// (input [N, C, H, W], weights [O, C / groups, rows, columns]), padded with zeros. The weights may
/// be any float type.
///
/// The integer form takes an input of u8 or i8 and constant weights of i8 or i16, less their own
/// zero point. It sums (x - input_zero_point) * w into i32, and padding adds nothing.
struct Convolution {
  static constexpr Traits traits{.name = "convolution", .flushes_denormals = true};
  enum Operand : std::uint8_t { input, weights };

  Window window;
  int64_t groups = 1;
  /// Whether an output's error must be bounded by its own products alone, which rules out Winograd.
  bool exact_sum = false;
  /// A value of the input's type, and 0 for floats.
  int64_t input_zero_point = 0;
  SENNIT_FIELDS(window, groups, exact_sum, input_zero_point)

  SizedType infer(const Operands& in) const;
};

/// (input [N, K, H, W], weights [C, K, 1, 1], filters [C, 1, rows, columns]): a pointwise
/// convolution, the node's prologue on its sums [N, C, H, W], and a depthwise convolution of that.
/// The weights and the filters are constants, and each window sees some of the input.
struct SeparableConvolution {
  static constexpr Traits traits{
      .name = "separable_convolution", .flushes_denormals = true, .has_inner_prologue = true};
  enum Operand : std::uint8_t { input, weights, filters };

  Window window;
  SENNIT_FIELDS(window)

  SizedType infer(const Operands& in) const;
};

/// (a [..., M, K], b [..., K, N]) with equal leading axes. `b` may be any float type. There is an
/// integer form like that of `Convolution`, with `b` as the weights.
struct MatrixProduct {
  static constexpr Traits traits{.name = "matrix_product", .flushes_denormals = true};
  enum Operand : std::uint8_t { left, right };

  int64_t input_zero_point = 0;
  SENNIT_FIELDS(input_zero_point)

  SizedType infer(const Operands& in) const;
};

/// (rows [..., M, K], codes, scales [N, K / block]), and perhaps zero points like the scales,
/// giving rows x transposed weights. A weight is (code - zero point) * scale. All but the rows are
/// constants. The codes are [N, K] in bytes, with `packed_axis` as much shorter as that allows.
struct CompressedProduct {
  static constexpr Traits traits{.name = "compressed_product", .flushes_denormals = true};
  enum Operand : std::uint8_t { rows, codes, scales, zero_points };
  static constexpr int64_t least_block = 16;
  static constexpr int64_t largest_block = 256;

  /// Of up to 8 bits.
  Code code = Code::u4;
  size_t packed_axis = 1;
  /// A power of two.
  int64_t block = least_block;
  /// Stands in for the operand.
  int64_t zero_point = 0;
  /// For integer codes: whether each block of a row is first rounded to 255 even steps, from minus
  /// to plus its largest magnitude.
  bool rounds_input = false;
  SENNIT_FIELDS(code, packed_axis, block, zero_point, rounds_input)

  SizedType infer(const Operands& in) const;
};

/// (queries [..., M, D], keys [..., D, N], values [..., N, E]) with equal leading axes, giving
/// softmax(queries x keys) x values, with the softmax along N. The node's prologue applies to the
/// scores [..., M, N] ahead of the softmax, and not to the queries; its operands have that shape.
struct Attention {
  static constexpr Traits traits{
      .name = "attention", .flushes_denormals = true, .has_inner_prologue = true};
  enum Operand : std::uint8_t { queries, keys, values };

  /// If set, an element function of f32 that each result of the softmax passes through.
  kernel::SharedFunction function;
  SENNIT_FIELDS(function)

  SizedType infer(const Operands& in) const;
};

} // namespace sennit::graph
