#pragma once

// Points, and how the EXIF orientation moves them.

#include "core/math/host_device.h"

namespace cytomill {

struct Point {
  int x;
  int y;
};

CYTOMILL_HOST_DEVICE inline bool swaps_axes(int exif_orientation) {
  return exif_orientation >= 5;
}

// Where a file of `width` by `height` stored pixels keeps the pixel that a viewer shows at `shown`.
CYTOMILL_HOST_DEVICE inline Point stored_position(Point shown, int exif_orientation, int width,
                                                  int height) {
  const int turn = exif_orientation;
  Point stored = swaps_axes(turn) ? Point{shown.y, shown.x} : shown;
  if (turn == 2 || turn == 3 || turn == 7 || turn == 8) stored.x = width - 1 - stored.x;
  if (turn == 3 || turn == 4 || turn == 6 || turn == 7) stored.y = height - 1 - stored.y;
  return stored;
}

}  // namespace cytomill
