#pragma once

// Views of pixels in host or device memory, for the formulas that both the CPU and the GPU compile.

#include <cstddef>
#include <cstdint>

#include "core/image/orientation.h"
#include "core/math/host_device.h"

namespace cytomill {

template <class T>
struct Rows {
  T* first;
  std::size_t stride;  // In elements of T.
  int width;           // In pixels.
  int height;

  CYTOMILL_HOST_DEVICE T* operator[](int y) const { return first + y * stride; }
  // The pixel at a point, in rows that have one element a pixel.
  CYTOMILL_HOST_DEVICE T& operator[](Point p) const { return (*this)[p.y][p.x]; }

  [[nodiscard]] CYTOMILL_HOST_DEVICE bool contains(Point p) const {
    return p.x >= 0 && p.x < width && p.y >= 0 && p.y < height;
  }

  // Pixels are numbered in raster order. No image has more than 2^30.
  [[nodiscard]] CYTOMILL_HOST_DEVICE std::uint32_t index_of(Point p) const {
    return static_cast<std::uint32_t>(p.y * width + p.x);
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE Point point_of(std::uint32_t index) const {
    return {static_cast<int>(index) % width, static_cast<int>(index) / width};
  }
};

using Label = std::uint32_t;

// A label image, or a mask whose set pixels all have the label 1. With no memory, it is a mask that
// is set everywhere.
struct LabelView {
  Rows<const std::uint32_t> rows;
  bool is_mask;

  CYTOMILL_HOST_DEVICE static LabelView everywhere(int width, int height) {
    return {{nullptr, 0, width, height}, true};
  }

  // The label at a point, which is 0 outside the image.
  CYTOMILL_HOST_DEVICE Label operator[](Point p) const {
    if (!rows.contains(p)) return 0;
    if (rows.first == nullptr) return 1;
    return is_mask ? rows[p.y][p.x / 32] >> p.x % 32 & 1U : rows[p];
  }
};

// The neighbour of a pixel on one side. Sides 0 to 3 are up, left, right and down, which is the
// order that settles ties. 4 to 7 are the diagonals.
CYTOMILL_HOST_DEVICE inline Point beside(Point p, int side) {
  if (side >= 4) return {p.x + (side % 2 == 0 ? -1 : 1), p.y + (side < 6 ? -1 : 1)};
  if (side == 0 || side == 3) return {p.x, p.y + (side == 0 ? -1 : 1)};
  return {p.x + (side == 1 ? -1 : 1), p.y};
}

}  // namespace cytomill
