#pragma once

// How much of the machine this process may use. `root` is where /proc and /sys are found.

#include <cstdint>
#include <filesystem>

namespace cytomill {

// The cores of its affinity mask, or fewer if a cgroup gives it less time than they have.
int usable_cores(const std::filesystem::path& root = "/");

// The machine's memory, or the lowest limit of the process's cgroup and those above it.
std::uint64_t usable_memory_bytes(const std::filesystem::path& root = "/");

}  // namespace cytomill
