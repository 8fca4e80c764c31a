#pragma once

// Masks and label images as runs, which take room for each stretch of pixels and not each pixel.

#include <algorithm>
#include <span>

#include "core/image/rect.h"
#include "core/image/rows.h"

namespace cytomill {

// The pixels of row y from `start` up to `end`, which have one label.
struct Run {
  int y;
  int start;
  int end;
  Label label;

  [[nodiscard]] int length() const { return end - start; }
  [[nodiscard]] Rect box() const { return {start, y, end, y + 1}; }
  [[nodiscard]] Run moved(Point by) const { return {y + by.y, start + by.x, end + by.x, label}; }

  // The part that lies in `area`. Its length is 0 if there is none.
  [[nodiscard]] Run cut_to(const Rect& area) const {
    Run part{y, std::max(start, area.left), std::min(end, area.right), label};
    if (y < area.top || y >= area.bottom || part.end < part.start) part.end = part.start;
    return part;
  }

  bool operator==(const Run&) const = default;
};

// Calls touch(upper, lower) for the runs of two neighbouring rows that share a column, or with a
// `slack` of 1, a corner.
template <class Touch>
void for_each_touching(std::span<const Run> above, std::span<const Run> below, int slack,
                       const Touch& touch) {
  auto upper = above.begin();
  for (const Run& lower : below) {
    while (upper != above.end() && upper->end + slack <= lower.start) ++upper;
    for (auto run = upper; run != above.end() && run->start < lower.end + slack; ++run) {
      touch(*run, lower);
    }
  }
}

}  // namespace cytomill
