#pragma once

#include "core/math/objects.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// Sets each object's depth in `shapes`, which is by label.
void find_depths(Stream& stream, const DeviceImage& labels, ShapeSums* shapes);

}  // namespace cytomill::gpu
