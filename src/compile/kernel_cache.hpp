// The disk cache of compiled kernels, and of Vulkan drivers' pipeline caches.
//
// An entry is one file, named by its key, which covers the code, the target and the version of the
// code generator or driver. It holds a checksum and then the object. Entries appear by renaming, so
// processes may share the folder. A damaged entry counts as absent, and no failure is an error.
//
// Entries are machine code, so whoever can write one can take over the process. Only the user can
// read or write those that Sennit makes. A folder or an entry is used only if it belongs to the
// user or to root, and nobody else can write to it.
#pragma once

#include "base/object_store.hpp"

#include <sennit/code_cache.hpp>

#include <filesystem>
#include <memory>
#include <vector>

namespace sennit::pipeline {

/// Beyond `capacity` bytes, the entries that were used longest ago are removed.
std::unique_ptr<ObjectStore> open_kernel_cache(const std::filesystem::path& folder,
                                               std::size_t capacity);

/// The application's own if it has one, or else in `SENNIT_CACHE_DIR` or the user's cache folder.
/// Null if the variable is empty, or the folder cannot be trusted.
std::unique_ptr<ObjectStore> open_kernel_cache(std::shared_ptr<CodeCache> own = nullptr);

/// Tells the user if `open_kernel_cache` does not trust the folder.
std::vector<std::string> kernel_cache_notices(const std::shared_ptr<CodeCache>& own);

} // namespace sennit::pipeline
