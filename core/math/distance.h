#pragma once

// The exact distance from each pixel of an object to the nearest pixel that is not in it. It is
// found along the rows first, and then down the columns, all in whole numbers.

#include <cmath>
#include <cstdint>

#include "core/image/rows.h"
#include "core/math/host_device.h"

namespace cytomill {

// The distance along a row that lies wholly in one object.
inline constexpr int kEndless = 1 << 30;

// The square of the image's diagonal, which is more than any squared distance within it.
CYTOMILL_HOST_DEVICE inline std::int64_t squared_diagonal(const LabelView& objects) {
  const std::int64_t width = objects.rows.width;
  const std::int64_t height = objects.rows.height;
  return width * width + height * height;
}

CYTOMILL_HOST_DEVICE inline float distance_from_square(std::int64_t square) {
  return static_cast<float>(sqrt(static_cast<double>(square)));
}

// The distance transform's pass down one column, by Felzenszwalb and Huttenlocher's method: each
// row contributes a parabola of squared distances, and their lower envelope is the result. It takes
// time in proportion to the column's length.
struct ColumnDistances {
  LabelView objects;
  Rows<const int> along_rows;
  Rows<int> scratch;  // Only this column of it is used.
  int x;

  // Calls take(point, squared distance) for each pixel of the column that is in an object.
  template <class Take>
  CYTOMILL_HOST_DEVICE void find(const Take& take) const {
    for (int top = 0, end = 0; top < objects.rows.height; top = end) {
      const Label own = objects[{x, top}];
      end = top + 1;
      if (own == 0) continue;
      while (objects[{x, end}] == own) ++end;
      find_in_stretch(top, end, take);
    }
  }

  // Nothing beyond the pixels that end a stretch can be nearer than they are.
  template <class Take>
  CYTOMILL_HOST_DEVICE void find_in_stretch(int top, int end, const Take& take) const {
    const auto square = [&](std::int64_t row, std::int64_t y) {
      const std::int64_t across =
          row < top || row >= end ? 0 : along_rows[static_cast<int>(row)][x];
      return across * across + (row - y) * (row - y);
    };
    const auto hides = [&](int before, int row, int after) {
      return (square(row, 0) - square(before, 0)) * (after - row) >=
             (square(after, 0) - square(row, 0)) * (row - before);
    };
    int kept = 0;
    for (int row = top > 0 ? top - 1 : 0; row <= end && row < objects.rows.height; ++row) {
      if (row >= top && row < end && along_rows[row][x] == kEndless) continue;
      while (kept >= 2 && hides(scratch[kept - 2][x], scratch[kept - 1][x], row)) --kept;
      scratch[kept++][x] = row;
    }
    for (int y = top, i = 0; y < end; ++y) {
      while (i + 1 < kept && square(scratch[i + 1][x], y) <= square(scratch[i][x], y)) ++i;
      take(Point{x, y}, kept > 0 ? square(scratch[i][x], y) : squared_diagonal(objects));
    }
  }
};

}  // namespace cytomill
