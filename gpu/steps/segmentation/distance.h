#pragma once

#include "core/math/objects.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// The most that finding distances holds for each pixel: a byte, under a byte for the columns'
// changes, and two ints for up to half of the rows if those are too long for shared memory.
inline constexpr int kDistanceBytes = 6;

// Sets each object's depth in `shapes`, which is by label. `counted` is the same labels, or those
// with some pixels cleared, which then add to the background's depth.
void find_depths(Stream& stream, const DeviceImage& labels, const LabelView& counted,
                 ShapeSums* shapes);

}  // namespace cytomill::gpu
