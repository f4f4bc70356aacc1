// The disk cache of compiled kernels, and of Vulkan drivers' pipeline caches.
//
// An entry is one file, named by its key, which covers the code, the target and the version of the
// code generator or driver. It holds a checksum and then the object. Entries appear by renaming, so
// processes may share the folder. A damaged entry counts as absent, and no failure is an error.
#pragma once

#include "base/object_store.hpp"

#include <sennit/code_cache.hpp>

#include <filesystem>
#include <memory>

namespace sennit::api {

/// Beyond `capacity` bytes, the entries that were used longest ago are removed.
std::unique_ptr<ObjectStore> open_kernel_cache(const std::filesystem::path& folder,
                                               std::size_t capacity);

/// The application's own if it has one, or else in `SENNIT_CACHE_DIR` or the user's cache folder.
/// Null if the variable is empty.
std::unique_ptr<ObjectStore> open_kernel_cache(std::shared_ptr<CodeCache> own = nullptr);

} // namespace sennit::api
