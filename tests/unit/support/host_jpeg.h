#pragma once

// Runs the GPU's JPEG decoder on the host, one thread's work after another, so that tests and
// fuzzers can try it under the sanitizers.

#include <optional>
#include <span>
#include <vector>

#include "core/image/image.h"
#include "core/image/source.h"

namespace cytomill::test {

// An image for each source, or nothing where the GPU would leave the source to libjpeg-turbo.
std::vector<std::optional<Image>> decode_as_a_gpu_does(std::span<const Source* const> sources);
std::optional<Image> decode_as_a_gpu_does(const Source& source);

}  // namespace cytomill::test
