#pragma once

// resize for u8 and u16. Their sums are exact in integers, so the terms may come in any order.

#include "core/math/resize.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// False if these kernels do not suit the image, and nothing was launched.
bool try_resizing_integers(const Stream& stream, const Resize& plan, const DeviceImage& input,
                           const DeviceImage& result);

}  // namespace cytomill::gpu
