// TOSA's scaling of integers by multiplier / 2^shift, with the rounding that makes it bit-exact.
#pragma once

#include "import/tosa/call.hpp"

namespace sennit::import::tosa {

struct Scaling {
  /// Of the next two, which broadcast against the input.
  Shape shape;
  /// Not negative.
  Integers multipliers;
  /// From 2 to 62.
  Integers shifts;
  /// Otherwise they have 32, and the input must be less than 2^(shift - 1) in magnitude.
  bool has_16_bit_multipliers = false;
  bool rounds_twice = false;
  /// The types that the bits of the input and of the result stand for, which may be unsigned.
  ElementType source = ElementType::i32;
  ElementType target = ElementType::i32;
  int64_t input_zero_point = 0;
  int64_t output_zero_point = 0;
};

/// One map, which saturates to the target and gives its bits as `element`.
NodeId rescale(graph::Builder& builder, NodeId input, Scaling scaling, ElementType element);

/// Limits an integer to the range of a type that is no wider.
kernel::Expr saturate(kernel::Expr value, ElementType range);

} // namespace sennit::import::tosa
