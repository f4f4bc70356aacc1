// Where Linux keeps the limits of the container that this process runs in.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace sennit {

/// The folders of the process's control groups and of their ancestors, each of which may set
/// limits: those of version 2, and those of version 1 for `controller`, such as "cpu". `process`
/// holds the files `cgroup` and `mountinfo`.
std::vector<std::filesystem::path>
control_groups(std::string_view controller, const std::filesystem::path& process = "/proc/self");

} // namespace sennit
