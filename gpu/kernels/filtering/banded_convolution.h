#pragma once

// Convolution with a kernel of any size and weights.

#include "gpu/runtime/stream.h"
#include "pipeline/steps/filters.h"

namespace cytomill::gpu {

// The border is reflected. `result` has the input's type, or f32.
DeviceImagePtr convolve_in_bands(Stream& stream, const DeviceImage& input,
                                 const Convolution& kernel, const Shape& result);

}  // namespace cytomill::gpu
