#pragma once

#include "core/math/objects.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// The most that finding distances holds for each pixel: a byte, and two ints for deep columns.
inline constexpr int kDistanceBytes = 9;

// Sets each object's depth in `shapes`, which is by label.
void find_depths(Stream& stream, const DeviceImage& labels, ShapeSums* shapes);

}  // namespace cytomill::gpu
