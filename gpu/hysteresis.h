#pragma once

#include "gpu/device_image.h"
#include "gpu/stream.h"

namespace cytomill::gpu {

// Clears every pixel of `candidates` that is not connected, through candidates, to a pixel of
// `strong`. It takes three kernels, however long the chains, and never waits for the host.
void keep_connected(Stream& stream, MaskRows candidates, MaskRows strong, int connectivity = 8);

}  // namespace cytomill::gpu
