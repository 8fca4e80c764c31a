#pragma once

// Decodes plain JPEG files and slide tiles in batches, with Cytomill's own kernels.

#include <memory>

#include "gpu/runtime/device.h"
#include "pipeline/execute/backend.h"

namespace cytomill::gpu {

// Whether a source is worth offering to such a decoder, judging by its header.
bool suits_jpeg_decoder(const Source& source);

std::unique_ptr<BatchDecoder> make_jpeg_decoder(Device& device);

}  // namespace cytomill::gpu
