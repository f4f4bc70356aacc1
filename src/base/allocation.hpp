// Aligned blocks of zeroed memory.
#pragma once

#include <cstddef>
#include <memory>

namespace sennit {

inline constexpr std::size_t cache_line_bytes = 64;

/// Zeroed memory that starts on a cache line. Large blocks ask for huge pages, which spare
/// kernels most TLB misses and the first run most page faults. Throws a resource error.
std::shared_ptr<std::byte> allocate(std::size_t bytes);
/// The same with any contents, for memory that is about to be written in full.
std::shared_ptr<std::byte> allocate_uninitialized(std::size_t bytes);

} // namespace sennit
