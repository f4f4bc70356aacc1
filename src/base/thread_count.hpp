// How many threads a model uses.
#pragma once

namespace sennit {

inline constexpr int most_threads = 1024;

/// `requested` unless it is 0; then `SENNIT_THREADS` if set, or else the least of the physical
/// cores, the affinity mask and the cgroup's quota.
int choose_thread_count(int requested);

} // namespace sennit
