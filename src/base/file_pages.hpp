// Lets code that knows nothing of files give back the memory behind weights that it has packed.
#pragma once

#include <cstddef>
#include <sennit/export.h>
#include <span>

namespace sennit {

/// Declares a read-only mapping of a file, until it is withdrawn.
SENNIT_API void declare_file_pages(std::span<const std::byte> mapping);
SENNIT_API void withdraw_file_pages(std::span<const std::byte> mapping);

/// If the bytes lie in a declared mapping, they stop counting towards the memory of this process
/// until they are read again. Other memory is left alone.
SENNIT_API void release_file_pages(std::span<const std::byte> bytes);

} // namespace sennit
