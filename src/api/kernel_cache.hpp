// The disk cache of compiled kernels.
//
// An entry is one file, named by the kernel's key, which covers its code, the target and the code
// generator's version. It holds a checksum and then the object. Entries appear by renaming, so
// processes may share the folder. A damaged entry counts as absent, and no failure is an error.
#pragma once

#include "cpu/backend.hpp"

#include <filesystem>

namespace sennit::api {

/// Beyond `capacity` bytes, the entries that were used longest ago are removed.
std::unique_ptr<cpu::ObjectStore> open_kernel_cache(const std::filesystem::path& folder,
                                                    size_t capacity);

/// In `SENNIT_CACHE_DIR`, or else the user's cache folder. Null if the variable is empty.
std::unique_ptr<cpu::ObjectStore> open_kernel_cache();

} // namespace sennit::api
