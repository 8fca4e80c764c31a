#pragma once

// The rules of peaks and watershed, which every back end shares. Heights are sort keys.

#include <cstdint>

#include "core/image/rows.h"
#include "core/math/host_device.h"
#include "core/math/pixel.h"

namespace cytomill {

// A sample's height, as an integer that sorts as the sample does. A float holds every u8 and u16
// exactly, so one kind of key serves all types. No key is 0 or ~0.
CYTOMILL_HOST_DEVICE inline std::uint32_t height_key(float sample, bool invert) {
  return invert ? ~sort_key(sample) : sort_key(sample);
}

CYTOMILL_HOST_DEVICE inline bool stands_out(std::uint32_t top, std::uint32_t pass, double height) {
  return double{from_sort_key<float>(top)} - from_sort_key<float>(pass) >= height;
}

// The order in which a watershed's flood reaches pixels: by water level, and then by distance
// across a plateau at that level.
using Arrival = std::uint64_t;

inline constexpr Arrival kNever = ~Arrival{0};

CYTOMILL_HOST_DEVICE inline Arrival arrival(std::uint32_t level, std::uint32_t distance) {
  return Arrival{level} << 32 | distance;
}

// The neighbour whose label a pixel takes. `arrival_at` gives kNever outside the image.
template <class ArrivalAt>
CYTOMILL_HOST_DEVICE Point earliest_neighbor(Point p, const ArrivalAt& arrival_at) {
  Point earliest = beside(p, 0);
  for (int side = 1; side < 4; ++side) {
    if (arrival_at(beside(p, side)) < arrival_at(earliest)) earliest = beside(p, side);
  }
  return earliest;
}

}  // namespace cytomill
