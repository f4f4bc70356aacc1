// Where generated code looks whether its run has been stopped.
#pragma once

#include <cstdint>

namespace sennit::cpu {

/// Polling costs a load and a branch in each round, so most kernels leave it to the executor, which
/// looks between tasks.
enum class Polling : std::uint8_t { unbounded_loops, all_loops };

} // namespace sennit::cpu
