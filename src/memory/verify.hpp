// Checks a finished memory plan. It shares no analysis with the planner, and runs on every plan.
#pragma once

#include "memory/schedule.hpp"

namespace sennit::memory {

/// For the shape that is being traced, or the valuation in force. Throws an internal error that
/// names the first broken invariant.
void verify(const Schedule& schedule);

} // namespace sennit::memory
