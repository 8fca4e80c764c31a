#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/base/cancellation.h"

namespace cytomill {

// Union-find over the numbers below a count, each of which starts as a set of its own.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) {
    parents_.reserve(count);
    for (std::uint32_t member = 0; member < count; ++member) {
      cancellation_point();
      parents_.push_back(member);
    }
  }

  std::uint32_t root(std::uint32_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  // The root of `kept` becomes the root of both.
  void join(std::uint32_t kept, std::uint32_t other) { parents_[root(other)] = root(kept); }

 private:
  std::vector<std::uint32_t> parents_;
};

}  // namespace cytomill
