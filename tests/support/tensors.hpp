// Test data, and comparing results element by element.
#pragma once

#include "base/element.hpp"

#include <gtest/gtest.h>

namespace sennit::test {

using enum ElementType;
using Tensors = std::vector<Tensor>;

inline constexpr std::array all_element_types{boolean, i8,  u8,  i16,  u16, i32, u32,
                                              i64,     u64, f16, bf16, f32, f64};

/// A different value in every element as far as the type allows, in no order. Floats lie between
/// `-scale` and `scale`, and integers anywhere.
Tensor varied(const TensorType& type, uint32_t seed, double scale = 1);

Tensor tensor_of(ElementType element, const Shape& shape, const std::vector<double>& numbers);

/// Each float is within `tolerance` of the expected one, relatively where that is beyond 1.
/// Integers, and everything when the tolerance is 0, have the same bits. NaNs match each other.
testing::AssertionResult agree(const Tensors& actual, const Tensors& expected,
                               double tolerance = 0);

/// How far f32 may be off in a sum of `terms` products of x and w, where |x| <= 1 and
/// |w| <= 1 / sqrt(terms). Independent roundings add up to sqrt(terms) epsilon ||x|| ||w||.
double sum_tolerance(int64_t terms);

enum class GuardSide : std::uint8_t { before, after };

/// A tensor full of NaNs that touches, on one side, a page on which any access faults.
Tensor guarded(const TensorType& type, GuardSide side);

} // namespace sennit::test
