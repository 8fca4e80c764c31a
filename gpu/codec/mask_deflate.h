#pragma once

#include "core/image/deflated_mask.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// Queues the stream that the CPU's PNG writer would make of a mask, byte for byte, and its
// download. Keep the result, and do not read it, until the request ends.
DeflatedMask download_deflated(Stream& stream, const DeviceImage& mask);

}  // namespace cytomill::gpu
