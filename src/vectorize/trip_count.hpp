// Finds out whether a `repeat` goes round a small, fixed number of times.
#pragma once

#include "kernel/bindings.hpp"
#include "vectorize/predication.hpp"

namespace sennit::vectorize {

/// How often its region runs, if constants decide that and it is at most `limit`. `bindings` has
/// the values that are defined before the loop.
std::optional<int> count_trips(const kernel::Instruction& repeat, const Predication& predication,
                               const kernel::Bindings& bindings, int limit);

} // namespace sennit::vectorize
