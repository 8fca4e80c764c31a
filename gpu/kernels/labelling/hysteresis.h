#pragma once

// Keeping the parts of a mask that are connected to seeds.

#include "gpu/runtime/device_image.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// Each of these takes a few kernels, however long the chains are, and never waits for the host.

// Clears every pixel of `candidates` that is not 4-connected, through them, to a pixel of `seeds`.
void keep_connected(Stream& stream, MaskRows candidates, MaskRows seeds);

// Adds to `strong` every pixel of `candidates` that is 8-connected to it through them. The strong
// pixels must be candidates too.
void extend_edges(Stream& stream, MaskRows strong, MaskRows candidates);

}  // namespace cytomill::gpu
