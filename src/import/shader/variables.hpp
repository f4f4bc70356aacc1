// Loads, stores and atomic operations through pointers. A variable is a list of expressions for as
// long as it can be, and lives in memory only if it is shared, or large and indexed by a variable.
#pragma once

#include "import/shader/context.hpp"

namespace sennit::import::shader {

/// For an `OpVariable` of a function's, of the invocation's or of the workgroup's.
void declare(Context& context, Id variable);
/// Makes `variable` a list of expressions.
void set_contents(Context& context, Id variable, Exprs scalars);
/// Has the invocations of a workgroup clear a shared variable between them.
void clear_shared(Context& context, Id variable, Expr invocation, int64_t invocations);

Exprs load(Context& context, const Value& pointer);
void store(Context& context, const Value& pointer, const Exprs& scalars);
/// The length of the runtime array that is `member` of the block at `pointer`.
int64_t runtime_length(Context& context, const Value& pointer, uint32_t member);

/// The integer that an atomic operation works on.
struct AtomicTarget {
  Expr buffer;
  Access access;
};

/// Throws an unsupported error for a type that they cannot work on.
void require_atomic_type(const Type& type);
AtomicTarget find_atomic_target(Context& context, const Value& pointer);

} // namespace sennit::import::shader
