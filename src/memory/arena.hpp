// Packs the roots of a schedule into one arena, reusing memory between lifetimes.
#pragma once

#include "memory/schedule.hpp"

namespace sennit::memory {

/// By root; absent for a root that no step uses.
std::vector<std::optional<Lifetime>> find_lifetimes(const Schedule& schedule);

/// Sets the roots' offsets and the schedule's arena sizes. With `update_in_place`, a step's result
/// takes over the memory of an element-wise operand that dies there and lies the same way.
void assign_arena(Schedule& schedule, bool update_in_place);

/// The largest sum of slots that are live at once.
int64_t peak_live_bytes(const Schedule& schedule);

} // namespace sennit::memory
