#include "core/app/machine.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace cytomill {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& words, const std::string& word) {
  return fmt::format(",{},", words).find(fmt::format(",{},", word)) != std::string::npos;
}

// The process's cgroup in version 1's hierarchy for a controller, or with none, in version 2's.
fs::path own_cgroup(const fs::path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  for (std::string path; std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
                         std::getline(file, path);) {
    if (lists(controllers, controller)) return path;
  }
  return {};
}

// The folders of the process's cgroup and of all above it that it can see, in either version.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // Fields 3 and 4 are the mounted cgroup and its place. The last three are type, source and
    // options.
    std::istringstream text(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(text), {});
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool is_version_1 = type == "cgroup" && lists(fields.back(), controller);
    if (!is_version_1 && type != "cgroup2") continue;
    fs::path folder = folders.emplace_back(root / fs::path(fields[4]).relative_path());
    for (const fs::path& part :
         own_cgroup(root, is_version_1 ? controller : "").lexically_relative(fields[3])) {
      if (part == "..") break;
      folders.push_back(folder /= part);
    }
  }
  return folders;
}

// The first two numbers in a file. Each is 0 where it has none, or says "max".
std::array<double, 2> numbers_in(const fs::path& file) {
  std::array<double, 2> numbers{};
  std::ifstream(file) >> numbers[0] >> numbers[1];
  return numbers;
}

}  // namespace

int usable_cores(const fs::path& root) {
  // One set holds 1,024 cores, and the call fails if the machine has more than it is given room
  // for.
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof(mask), mask.data());
  double cores = CPU_COUNT_S(sizeof(mask), mask.data());
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    for (const auto [quota, period] : {numbers_in(folder / "cpu.max"),
                                       std::array{numbers_in(folder / "cpu.cfs_quota_us")[0],
                                                  numbers_in(folder / "cpu.cfs_period_us")[0]}}) {
      if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
    }
  }
  return std::max(static_cast<int>(cores), 1);
}

std::uint64_t usable_memory_bytes(const fs::path& root) {
  auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (const double limit = numbers_in(folder / name)[0]; limit > 0)
        bytes = std::min(bytes, limit);
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace cytomill
