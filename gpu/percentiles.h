#pragma once

#include "core/level_math.h"
#include "gpu/device_image.h"
#include "gpu/stream.h"

namespace cytomill::gpu {

// Queues kernels that put Percentiles::levels of the image in `levels`, on the device.
void find_levels(Stream& stream, const DeviceImage& image, const Percentiles& percentiles,
                 Triple* levels);

}  // namespace cytomill::gpu
