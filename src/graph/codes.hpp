// The codes in which weights are stored in fewer bits than f32 takes.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::graph {

/// `nf4` and `fp4` are those of bitsandbytes.
enum class Code : std::uint8_t { u2, u4, u8, i2, i4, i8, e2m1, nf4, fp4, e4m3, e5m2, f16, bf16 };

constexpr std::array<std::string_view, 13> enumerators(Code /*tag*/) {
  return {"u2", "u4", "u8", "i2", "i4", "i8", "e2m1", "nf4", "fp4", "e4m3", "e5m2", "f16", "bf16"};
}

int64_t bits_of(Code code);
inline int64_t codes_per_byte(Code code) {
  return 8 / bits_of(code);
}
inline bool is_integer(Code code) {
  return code <= Code::i8;
}
inline bool is_signed(Code code) {
  return is_integer(code) && code >= Code::i2;
}
using sennit::is_integer;
using sennit::is_signed;

/// Where the code with this position lies in a byte or a little-endian word. Only bitsandbytes puts
/// the first one of a byte in its upper half.
int64_t shift_of(Code code, int64_t position);

/// The f32 that the lowest bits of a u32 stand for.
kernel::Expr decode(kernel::Expr bits, Code code);

} // namespace sennit::graph
