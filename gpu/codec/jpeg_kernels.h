#pragma once

#include "codec/jpeg/parallel/batch.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// Queues the decoding of a batch that is in the GPU's memory. The count of launches does not depend
// on what is in it.
void decode_jpeg_batch(const Stream& stream, const jpeg::Batch& batch);

}  // namespace cytomill::gpu
