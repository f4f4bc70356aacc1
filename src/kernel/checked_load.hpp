// A load whose mask is a bounds check: wherever that holds, the element exists, by whichever path
// the code came. The vectorizer may then run it for lanes and iterations that would not.
#pragma once

#include "kernel/builder.hpp"

namespace sennit::kernel {

/// The immediate that marks a masked `load` so. Its text is `checked`.
inline constexpr int64_t checked_load_mark = 1;

/// The element at a scalar index, or zero unless `is_in_bounds`.
inline Expr checked_load(Expr buffer, Expr index, Expr is_in_bounds) {
  return buffer.builder->emit(Op::load, buffer.type().with_lanes(1),
                              {buffer, convert(index, index_type.element), is_in_bounds},
                              {checked_load_mark});
}

inline bool is_checked_load(const Instruction& instruction) {
  return instruction.op == Op::load && !instruction.immediates.empty();
}

} // namespace sennit::kernel
