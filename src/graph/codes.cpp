#include "graph/codes.hpp"

namespace sennit::graph {
namespace {

using kernel::Expr;

/// The quantiles of a normal distribution, from the QLoRA paper.
constexpr std::array normal_floats{-1.0F,         -0.696192801F, -0.525073051F,  -0.394917488F,
                                   -0.284441382F, -0.184773430F, -0.0910500363F, 0.0F,
                                   0.0795802996F, 0.160930201F,  0.246112302F,   0.337915242F,
                                   0.440709829F,  0.562617004F,  0.722956836F,   1.0F};
constexpr std::array fp4_magnitudes{0.0F,     1.0F / 192, 2.0F / 3, 1.0F,
                                    1.0F / 3, 0.5F,       1.0F / 6, 0.25F};
constexpr std::array e2m1_magnitudes{0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F};

/// A tree of selects, since a gather would be slower.
Expr entry_of(std::span<const float> table, Expr bits) {
  if (table.size() == 1) {
    return bits.builder->as(bits.type().with_element(ElementType::f32), table[0]);
  }
  const size_t half = table.size() / 2;
  const Expr lower = entry_of(table.first(half), bits);
  return select(equal(bits & half, 0), lower, entry_of(table.last(half), bits));
}

Expr with_sign(Expr magnitude, Expr bits) {
  return select(equal(bits & 8, 0), magnitude, -magnitude);
}

Expr widened(Expr bits, ElementType element) {
  const ElementType integer = size_of(element) == 1 ? ElementType::u8 : ElementType::u16;
  return convert(bit_cast(convert(bits, integer), element), ElementType::f32);
}

} // namespace

int64_t bits_of(Code code) {
  constexpr std::array<int64_t, enumerators(Code{}).size()> bits{2, 4, 8, 2, 4,  8, 4,
                                                                 4, 4, 8, 8, 16, 16};
  return bits.at(static_cast<size_t>(code));
}

int64_t shift_of(Code code, int64_t position) {
  return bits_of(code) * (code == Code::nf4 || code == Code::fp4 ? position ^ 1 : position);
}

Expr decode(Expr bits, Code code) {
  const int64_t unused = 32 - bits_of(code);
  switch (code) {
  case Code::u2:
  case Code::u4:
  case Code::u8:
    return convert(bit_cast(bits & (UINT32_MAX >> unused), ElementType::i32), ElementType::f32);
  case Code::i2:
  case Code::i4:
  case Code::i8:
    return convert(bit_cast(bits << unused, ElementType::i32) >> unused, ElementType::f32);
  case Code::e2m1:
    return with_sign(entry_of(e2m1_magnitudes, bits), bits);
  case Code::fp4:
    return with_sign(entry_of(fp4_magnitudes, bits), bits);
  case Code::nf4:
    return entry_of(normal_floats, bits);
  case Code::e4m3:
    return widened(bits, ElementType::f8e4m3);
  case Code::e5m2:
    return widened(bits, ElementType::f8e5m2);
  case Code::f16:
    return widened(bits, ElementType::f16);
  case Code::bf16:
    break;
  }
  return bit_cast(bits << unused, ElementType::f32);
}

} // namespace sennit::graph
