#pragma once

// Filters in the kernel of swaths.cuh. Each returns null if that does not suit its input.

#include <cstdint>
#include <span>

#include "core/math/stencil.h"
#include "gpu/shared.h"

namespace cytomill::gpu {

// A separable smoothing filter, with the taps of Smoothing<std::uint8_t>.
DeviceImagePtr smooth_in_swaths(Stream& stream, const TilePass& pass,
                                std::span<const std::uint32_t> taps);
DeviceImagePtr mean_in_swaths(Stream& stream, const TilePass& pass);
DeviceImagePtr stencil_in_swaths(Stream& stream, const TilePass& pass, const Stencil& stencil);
// The lowest or highest pixel under a square.
DeviceImagePtr extreme_in_swaths(Stream& stream, const TilePass& pass, Extreme extreme);

}  // namespace cytomill::gpu
