// Reads the formats of cgroups(7) and proc_pid_mountinfo(5).
#include "base/control_groups.hpp"

#include "base/folders.hpp"
#include "base/text.hpp"

#include <fstream>
#include <iterator>
#include <sstream>
#include <string>

namespace sennit {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& comma_separated, std::string_view word) {
  return text(',', comma_separated, ',').find(text(',', word, ',')) != std::string::npos;
}

/// The process's group in the hierarchy of `controller`, which is empty for version 2.
fs::path own_group(const fs::path& process, std::string_view controller) {
  std::ifstream membership(process / "cgroup");
  std::string controllers;
  std::string group;
  for (std::string id; std::getline(membership, id, ':') &&
                       std::getline(membership, controllers, ':') &&
                       std::getline(membership, group);) {
    if (lists(controllers, controller)) {
      return group;
    }
  }
  return "/";
}

} // namespace

std::vector<fs::path> control_groups(std::string_view controller, const fs::path& process) {
  std::vector<fs::path> folders;
  std::ifstream mounts(process / "mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream stream(line);
    const std::vector<std::string> fields{std::istream_iterator<std::string>(stream), {}};
    constexpr size_t fewest_fields = 10;
    if (fields.size() < fewest_fields) {
      continue;
    }
    const std::string& type = fields[fields.size() - 3];
    const bool is_version_1 = type == "cgroup" && lists(fields.back(), controller);
    if (!is_version_1 && type != "cgroup2") {
      continue;
    }
    // A container sees only its own part of the hierarchy, which starts at the mount's root.
    const fs::path below =
        own_group(process, is_version_1 ? controller : "").lexically_relative(fields[3]);
    folders.emplace_back(fields[4]);
    if (stays_inside(below) && below != ".") {
      for (const fs::path& level : below) {
        folders.push_back(folders.back() / level);
      }
    }
  }
  return folders;
}

} // namespace sennit
