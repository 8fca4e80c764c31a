#pragma once

#include "gpu/network/weights.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// Queues a convolution whose kernel is `side` pixels wide.
void convolve(const Stream& stream, int side, const DeviceConvolution& layer,
              const network::LayerInput& input, const network::Planes& to);

}  // namespace cytomill::gpu
