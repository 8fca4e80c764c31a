#pragma once

// The SIMD kernels of point steps.

#include <cstdint>

#include "core/image/shape.h"
#include "core/math/histogram.h"
#include "core/math/point_ops.h"

namespace cytomill::cpu::simd {

// Each works on one row. `count` is in samples, and `width` in pixels.
struct PointKernels {
  // From any type but masks and tables to a mask's row, set where a sample is not 0.
  void (*pack)(Type from, const void* samples, int width, std::uint32_t* words);
  // Set where a sample is above `level`, which is one that the type holds.
  void (*pack_above)(Type from, const void* samples, double level, int width, std::uint32_t* words);
  // To 0 and 255, as u8, f32 or labels.
  void (*unpack)(const std::uint32_t* words, int width, Type to, void* samples);
  // Between f32, and u8 or u16. The floats must be whole numbers that fit.
  void (*widen)(Type from, const void* samples, int count, float* floats);
  void (*narrow)(const float* floats, int count, Type to, void* samples);
  // For the kinds that treat each sample alone. The results are rounded as op.type would hold them.
  void (*map_samples)(const PointOp& op, const float* samples, const float* others, int count,
                      float* results);
  // For kGray, kBrightest and kChannel, on three channels.
  void (*to_one_channel)(const PointOp& op, const void* pixels, int width, void* results);
  // For kColor and kStain.
  void (*map_colors)(const PointOp& op, const float* pixels, int width, float* results);
  // For u8 and u16 RGB: the sum of the three channels' terms. `terms` has those of each level.
  void (*add_terms)(const Triple* terms, Type type, const void* pixels, int width, float* results);
  void (*find_bins)(const Binning<float>& binning, const float* samples, int count,
                    std::uint8_t* bins);
};

const PointKernels& points();

}  // namespace cytomill::cpu::simd
