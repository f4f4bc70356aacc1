// Every control group that can limit the process is found, inside containers too.
#include "base/control_groups.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <unistd.h>

namespace sennit {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

Paths groups_for(std::string_view controller, const char* membership, const char* mounts) {
  const fs::path process = testing::TempDir() + "sennit-process-" + std::to_string(getpid());
  fs::create_directories(process);
  std::ofstream(process / "cgroup") << membership;
  std::ofstream(process / "mountinfo") << mounts;
  Paths groups = control_groups(controller, process);
  fs::remove_all(process);
  return groups;
}

constexpr const char* version_1 =
    "5:cpuset:/other\n4:cpu,cpuacct:/slurm/job\n3:memory:/pod/app/worker\n";

TEST(ControlGroups, OfVersion1Nest) {
  const char* mounts = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                       "30 25 0:26 / /cg/cpuset rw shared:9 - cgroup cgroup rw,cpuset\n"
                       "31 25 0:27 / /cg/cpu,cpuacct rw shared:10 - cgroup cgroup rw,cpu,cpuacct\n";
  EXPECT_EQ(groups_for("cpu", version_1, mounts),
            (Paths{"/cg/cpu,cpuacct", "/cg/cpu,cpuacct/slurm", "/cg/cpu,cpuacct/slurm/job"}));
}

TEST(ControlGroups, StartAtTheRootThatAContainerSees) {
  EXPECT_EQ(groups_for("memory", version_1,
                       "31 25 0:27 /pod/app /cg/memory ro - cgroup cgroup rw,memory\n"),
            (Paths{"/cg/memory", "/cg/memory/worker"}));
}

TEST(ControlGroups, OfVersion2ServeEveryController) {
  const char* mounts = "31 25 0:27 / /cg rw - cgroup2 cgroup2 rw,nsdelegate\n";
  EXPECT_EQ(groups_for("cpu", "0::/a/b\n", mounts), (Paths{"/cg", "/cg/a", "/cg/a/b"}));
  EXPECT_EQ(groups_for("memory", "0::/\n", mounts), Paths{"/cg"});
}

} // namespace
} // namespace sennit
