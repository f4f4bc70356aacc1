// A bound on all the tensors, weights and arenas of the process together. Linux grants more memory
// than it has, and kills the process that then uses it; an error is kinder.
#pragma once

#include <cstddef>
#include <sennit/export.h>

namespace sennit {

/// Counts `bytes` as used, or throws a resource error that names the limit. That is
/// `SENNIT_MEMORY_LIMIT`, or else what the machine or the container has, with swap.
SENNIT_API void reserve_memory(std::size_t bytes);
SENNIT_API void release_memory(std::size_t bytes) noexcept;

/// Whether half of the limit would still be free. Only then is room to spare worth taking.
bool is_memory_plentiful(std::size_t bytes);

/// Before `reserve_memory` fails, it calls `reclaim`, which frees what is merely cached.
void set_memory_reclaimer(void (*reclaim)());

} // namespace sennit
