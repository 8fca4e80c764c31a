#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/runs/runs.h"

namespace cytomill::cpu {

// Union-find over runs, in which a parent comes before its child, so a set's root is its first run.
class RunSets {
 public:
  // Joins the runs of neighbouring rows that touch, as for_each_touching() finds them with `slack`,
  // if are_joined(upper, lower) agrees. `size` is that of their image.
  template <class AreJoined>
  RunSets(Workspace& workspace, const Runs& runs, const Shape& size, int slack,
          const AreJoined& are_joined)
      : parents_(workspace, runs.all().size()) {
    // This touches only the sets of two rows, so bands that are not yet joined can run at once.
    const auto join_to_row_above = [&](int y) {
      cancellation_point(std::ssize(runs.row(y)));
      for_each_touching(runs.row(y - 1), runs.row(y), slack, [&](const Run& a, const Run& b) {
        const std::uint32_t upper = parents_[runs.index_of(a)];
        const std::uint32_t lower = parents_[runs.index_of(b)];
        if (upper != lower && are_joined(a, b)) join(upper, lower);
      });
    };
    const std::vector<Band> bands = workspace.bands(size);
    workspace.for_each(bands, [&](Band band) {
      for (int y = band.first; y < band.end; ++y) {
        for (const Run& run : runs.row(y)) parents_[runs.index_of(run)] = runs.index_of(run);
        if (y > band.first) join_to_row_above(y);
      }
    });
    for (const Band& band : std::span(bands).subspan(1)) join_to_row_above(band.first);
  }

  // The root of a run's set. It must first have been called for all runs before this one.
  std::uint32_t root_in_order(std::uint32_t index) {
    return parents_[index] = parents_[parents_[index]];
  }

 private:
  void join(std::uint32_t a, std::uint32_t b) {
    const std::uint32_t first = root(a);
    const std::uint32_t second = root(b);
    parents_[std::max(first, second)] = std::min(first, second);
  }

  std::uint32_t root(std::uint32_t index) {
    while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
    return index;
  }

  Buffer<std::uint32_t> parents_;
};

}  // namespace cytomill::cpu
