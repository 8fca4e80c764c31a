#pragma once

#include "core/math/objects.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// The most that finding distances holds for each pixel: a byte, under a byte for the columns'
// changes, and two ints for up to half of the rows if those are too long for shared memory.
inline constexpr int kDistanceBytes = 6;

// Sets each object's depth in `shapes`, which is by label.
void find_depths(Stream& stream, const DeviceImage& labels, ShapeSums* shapes);

}  // namespace cytomill::gpu
