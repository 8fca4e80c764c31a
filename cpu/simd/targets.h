#pragma once

// The kernels of this folder are compiled once for each instruction set, or target, and Highway
// picks the best that the CPU has. They touch no memory outside the rows that they are given.

#include <string>
#include <vector>

namespace cytomill::cpu::simd {

// The names of the targets that this build has and this CPU runs, with the one in use first.
std::vector<std::string> targets();

// For tests: the whole process uses one of targets() while this lives. No step may be running when
// it starts or ends.
class ForcedTarget {
 public:
  explicit ForcedTarget(const std::string& name);
  ForcedTarget(const ForcedTarget&) = delete;
  ForcedTarget& operator=(const ForcedTarget&) = delete;
  ~ForcedTarget();
};

// The target in use, as the dispatched code itself reports it.
std::string target_in_use();

}  // namespace cytomill::cpu::simd
