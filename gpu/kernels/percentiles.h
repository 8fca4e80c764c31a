#pragma once

#include "core/math/histogram.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// Queues kernels that put Percentiles::levels of the image in `levels`, on the device.
void find_percentiles(Stream& stream, const DeviceImage& image, const Percentiles& percentiles,
                      Triple* levels);

}  // namespace cytomill::gpu
