#pragma once

// The checks that a GPU must pass at start-up.

#include "pipeline/execute/backend.h"

namespace cytomill::gpu {

// Decodes built-in files of every kind that goes to `decoder`, and compares the pixels with
// libjpeg-turbo's. No standard makes a hardware decoder round as it does, so no GPU is taken on
// trust. Returns what is wrong, or an empty string.
std::string find_decoder_fault(BatchDecoder& decoder, Lane& lane);

// Runs the edge job once. This fails early if the build has no kernels for the GPU, and spares the
// first request the cost of loading them.
void warm_up(const Backend& backend, Lane& lane);

}  // namespace cytomill::gpu
