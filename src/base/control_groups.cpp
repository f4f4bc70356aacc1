#include "base/control_groups.hpp"

#include <fstream>
#include <string>

namespace sennit {

std::vector<std::filesystem::path> control_groups() {
  std::filesystem::path group = "/";
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (line.starts_with("0::/")) {
      group = line.substr(3);
    }
  }
  std::vector<std::filesystem::path> folders;
  std::filesystem::path folder = control_group_mount;
  for (const std::filesystem::path& level : group) {
    folders.push_back(folder /= level.relative_path());
  }
  return folders;
}

} // namespace sennit
