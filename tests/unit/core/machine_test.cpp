#include "core/app/machine.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <string>

namespace cytomill {
namespace {

namespace fs = std::filesystem;

// A folder that stands in for the root of the file system.
class Machine : public ::testing::Test {
 protected:
  void write(const std::map<std::string, std::string>& files) const {
    for (const auto& [name, text] : files) {
      fs::create_directories((root / name).parent_path());
      std::ofstream(root / name) << text << '\n';
    }
  }

  void TearDown() override { fs::remove_all(root); }

  fs::path root = fs::path(::testing::TempDir()) / "cytomill-machine" += std::to_string(getpid());
};

TEST_F(Machine, TakesTheLowestLimitAboveItsOwnCgroupInVersion2) {
  write({{"proc/self/cgroup", "0::/slurm/job/step"},
         {"proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"},
         {"sys/fs/cgroup/slurm/memory.max", "9000000"},
         {"sys/fs/cgroup/slurm/job/memory.max", "7000000"},
         {"sys/fs/cgroup/slurm/job/cpu.max", "50000 100000"},
         {"sys/fs/cgroup/slurm/job/step/memory.max", "max"},
         {"sys/fs/cgroup/slurm/job/step/cpu.max", "max 100000"},
         {"sys/fs/cgroup/slurm/other/memory.max", "1000"}});
  EXPECT_EQ(usable_memory_bytes(root), 7'000'000);
  EXPECT_EQ(usable_cores(root), 1);
}

TEST_F(Machine, FindsAContainersCgroupAtItsMountInVersion1) {
  write({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a/inner"},
         {"proc/self/mountinfo",
          "31 24 0:27 /docker/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
          "32 24 0:28 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct"},
         {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
         {"sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "5000000"},
         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000"},
         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(usable_memory_bytes(root), 5'000'000);
  EXPECT_EQ(usable_cores(root), 1);
}

TEST_F(Machine, HasAllOfItsMemoryWithNoCgroup) {
  EXPECT_EQ(usable_memory_bytes(root), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  EXPECT_GE(usable_cores(root), usable_cores());
}

}  // namespace
}  // namespace cytomill
