// Small pieces of arithmetic that instructions and image formats share. Integers come and go in
// signed types, whatever an operation takes them for.
#pragma once

#include "import/shader/ranges.hpp"

namespace sennit::import::shader {

int width_of(Expr value);
Expr as_signed(Expr integer);
Expr as_unsigned(Expr integer);
/// f32 in place of a narrower float.
Expr widen(Expr value);
/// The same bits as another type of that size, or a boolean as 0 or 1.
Expr reinterpret(Expr value, ElementType type);

/// `op` on the operands taken as unsigned. It stays signed where that is the same, and faster.
Expr apply_unsigned(Ranges& ranges, kernel::Op op, Expr a, Expr b);
/// `op` is `divide` or `remainder`.
Expr divide_integers(Ranges& ranges, kernel::Op op, Expr a, Expr b, bool are_signed);
/// The remainder that has the divisor's sign.
Expr modulo(Ranges& ranges, Expr a, Expr b);
Expr count_ones(Expr integer);

Expr truncate(Expr value);
/// With a NaN, this gives `low`.
Expr clamp(Expr value, kernel::Operand low, kernel::Operand high);
/// From `a` at 0 to `b` at 1, and exactly those there.
Expr interpolate(Expr a, Expr b, Expr weight);

/// Field `index` of `word`, counted from the low end, as the narrower `type`. Integers are
/// extended to i32.
Expr unpack_field(Expr word, int index, ElementType type);
/// The low `bits` of each of `fields` in one integer of `type`, from the low end on.
Expr pack_fields(const Exprs& fields, int bits, ElementType type);

/// The fraction that an i32 stands for, if it was stored as the 8- or 16-bit `type`.
Expr to_fraction(Expr integer, ElementType type);
/// The reverse, in the low bits of an i32.
Expr from_fraction(Expr fraction, ElementType type);

} // namespace sennit::import::shader
