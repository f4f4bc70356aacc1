// Memory for tests, in which generated code cannot stray unseen: sanitizers do not instrument it.
#pragma once

#include <cstddef>
#include <memory>

namespace sennit {

/// Whether `SENNIT_GUARD_PAGES` is set, and not empty.
bool wants_guard_pages();

/// Zeroed memory that starts on a cache line, and whose last cache line ends at a page that faults.
/// Another such page comes before it. Freeing it aborts the process if the rest of its own pages
/// was written. Null if the system has no more.
std::shared_ptr<std::byte> allocate_guarded(std::size_t bytes);

} // namespace sennit
