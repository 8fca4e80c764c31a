#pragma once

// Small convolutions on u8, as filters for the kernel of swaths.cuh.

#include "gpu/shared.h"
#include "pipeline/steps/filters.h"

namespace cytomill::gpu {

// Whether an int holds the sums of a kernel of up to 7x7 on u8.
bool has_small_wholes(const Convolution& kernel);

// Null unless the kernel is at most 7x7, and the pass suits swaths.
DeviceImagePtr convolve_in_swaths(Stream& stream, const TilePass& pass, const Convolution& kernel);

}  // namespace cytomill::gpu
