// Where Linux keeps the limits of the container that this process runs in.
#pragma once

#include <filesystem>
#include <vector>

namespace sennit {

inline constexpr const char* control_group_mount = "/sys/fs/cgroup";

/// The folders of the process's version 2 group and of its ancestors, each of which may set limits.
std::vector<std::filesystem::path> control_groups();

} // namespace sennit
