#pragma once

#include <cstdint>

#include "core/math/regions.h"

namespace cytomill::cpu::simd {

// Each works on one row.
struct RegionKernels {
  void (*find_colors)(const float* rgb, double gain, int width, FixedColor* colors);
  // Returns the highest.
  float (*find_roughness)(const Colors& colors, int y, float* results);
  // From roughness, in place.
  void (*to_similarity)(float roughest, int width, float* row);
  // 1 where the similarity is above `level` and is_like_its_neighbors(), and else 0.
  void (*find_seeds)(const Colors& colors, int y, const float* similarities, double level,
                     double distance, std::uint8_t* flags);
};

const RegionKernels& regions();

}  // namespace cytomill::cpu::simd
