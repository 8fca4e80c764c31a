#pragma once

// The SIMD kernel from u8 RGB to Lab.

#include <cstdint>

namespace cytomill::cpu::simd {

// Gives exactly the floats of rgb_to_lab(), for one row.
void bytes_to_lab(const std::uint8_t* pixels, int width, float* results);

}  // namespace cytomill::cpu::simd
