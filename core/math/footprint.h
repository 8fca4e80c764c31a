#pragma once

#include <cstdint>

#include "core/math/resize.h"

namespace cytomill {

// The terms of Resampling::weighted_sum for one result. Each sample between the first and the last
// has the weight `to` of its axis.
struct Footprint {
  int first;
  int last;
  std::uint32_t first_weight;
  std::uint32_t last_weight;

  CYTOMILL_HOST_DEVICE Footprint(const Resampling& axis, int index) {
    const auto [from, to] = axis;
    const std::int64_t start = index * from;
    if (to > from) {
      const auto position = greater<std::int64_t>(2 * start + from - to, 0);
      first = static_cast<int>(position / (2 * to));
      last = lesser(first + 1, static_cast<int>(from - 1));
      last_weight = position - 2 * to * first;
      first_weight = 2 * to - last_weight;
    } else {
      first = static_cast<int>(start / to);
      last = static_cast<int>((start + from - 1) / to);
      first_weight = (first + 1) * to - start;
      last_weight = last > first ? start + from - last * to : 0;
    }
  }
};

}  // namespace cytomill
