#pragma once

// Putting images on a GPU's shelf, and reading them from there.

#include "gpu/runtime/device.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// Queues an image's copy to the shelf, unless the shelf or the pool is full.
ShelvedImage shelve(Stream& stream, Device& device, const DeviceImage& image);

// Queues the copies of a mosaic's pieces, which must come from that stream's device.
DeviceImagePtr assemble(Stream& stream, const Mosaic& mosaic);

}  // namespace cytomill::gpu
