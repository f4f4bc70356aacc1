// Translates functions: inlines calls, makes phis where paths meet, and unrolls or keeps loops.
#pragma once

#include "import/shader/context.hpp"

namespace sennit::import::shader {

/// Emits the body of `function`, and returns its result.
Exprs run_function(Context& context, Id function, const std::vector<SharedValue>& arguments);

/// Calls `attempt` until it learns nothing new, and gives what it returned then.
template <typename Attempt>
auto settle(const Lessons& lessons, const Attempt& attempt) {
  for (;;) {
    const int before = lessons.count;
    auto result = attempt();
    if (lessons.count == before) {
      return result;
    }
  }
}

} // namespace sennit::import::shader
