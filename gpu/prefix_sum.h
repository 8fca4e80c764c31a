#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/stream.h"

namespace cytomill::gpu {

// Replaces each number with the sum of those before it.
void prefix_sum(Stream& stream, std::uint32_t* numbers, std::size_t count);

}  // namespace cytomill::gpu
