#pragma once

// The SIMD kernels of region growing.

#include <cstdint>

#include "core/math/regions.h"

namespace cytomill::cpu::simd {

// Each of these works on one row.
struct RegionKernels {
  void (*find_colors)(const float* rgb, double gain, int width, FixedColor* colors);
  // Writes the roughness of row y, and returns the highest.
  float (*find_roughness)(const Colors& colors, int y, float* results);
  // Turns a row's roughness into similarity, in place.
  void (*to_similarity)(float roughest, int width, float* row);
  // 1 where the similarity is above `level` and is_like_its_neighbors(), and else 0.
  void (*find_seeds)(const Colors& colors, int y, const float* similarities, double level,
                     double distance, std::uint8_t* flags);
};

const RegionKernels& regions();

}  // namespace cytomill::cpu::simd
