#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// For each word, how many bits are set in the words before it.
void count_bits_before(Stream& stream, const std::uint32_t* words, std::size_t count,
                       std::uint32_t* before);

}  // namespace cytomill::gpu
