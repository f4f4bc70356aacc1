// Confining paths that come from a file which cannot be trusted.
#pragma once

#include <algorithm>
#include <filesystem>
#include <span>

namespace sennit {

/// Whether a path that starts in some folder ends in that folder or below it.
inline bool stays_inside(const std::filesystem::path& path) {
  return !path.empty() && path.is_relative() && *path.lexically_normal().begin() != "..";
}

/// All paths must be canonical.
inline bool lies_in_any(const std::filesystem::path& file,
                        std::span<const std::filesystem::path> folders) {
  return std::ranges::any_of(folders, [&](const std::filesystem::path& folder) {
    return stays_inside(file.lexically_relative(folder));
  });
}

} // namespace sennit
