// The types in which a convolution or a matrix product computes, and how its batch is shared out.
#pragma once

#include "backend/vulkan/select/settings.hpp"
#include "base/fields.hpp"

namespace sennit::vulkan {

/// Kernels step through channels in words: one element, or four bytes for a dot product.
struct Arithmetic {
  /// Of inputs and weights in registers and in shared memory.
  ElementType word = ElementType::f32;
  /// Of one packed weight.
  ElementType weight = ElementType::f32;
  ElementType sum = ElementType::f32;
  bool has_dot = false;
  /// Whether inputs of u8 become i8, by 128 less. So does `zero_point`.
  bool flips_sign = false;
  int64_t zero_point = 0;
  SENNIT_FIELDS(word, weight, sum, has_dot, flips_sign, zero_point)

  /// The channels in a word.
  int depth() const { return has_dot ? 4 : 1; }
  Size words(Size channels) const { return divide_up(channels, depth()); }
  ElementType packed_word() const { return has_dot ? word : weight; }
};

/// With words of the type of the sums. A kernel that can do with f16 words changes that.
Arithmetic choose_arithmetic(const Problem& problem, const Settings& settings);

/// The same dot products, with signed bytes on both sides.
Arithmetic with_signed_inputs(Arithmetic arithmetic, const Problem& problem);

/// One of the two is the problem's batch, and the other is empty.
struct Batch {
  /// Each has weights of its own.
  Sizes matrices;
  /// All share their weights, so a tile may take pixels from several.
  Sizes images;
};

Batch divide_batch(const Problem& problem);

/// The images' shape, followed by the output's rows and by its columns in strips of that length.
Sizes strips_of(const Problem& problem, int64_t strip);

} // namespace sennit::vulkan
