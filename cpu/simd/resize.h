#pragma once

// The SIMD kernels of resize. Each works on one row, and `count` is in samples.

#include <array>
#include <cstdint>
#include <span>

#include "core/image/shape.h"
#include "core/math/resize.h"

namespace cytomill::cpu::simd {

// Neighbouring results along a row of u8 that is enlarged. Even in RGB, the samples that they lie
// between are within one vector's reach.
struct SampleGroup {
  static constexpr int kResults = 8;
  static constexpr int kReach = 16;

  std::int32_t start;  // The input's sample from which `neighbours` count.
  std::array<std::array<std::uint8_t, 2>, kResults> neighbours;
  std::array<std::int32_t, kResults> second_weights;
};

// The largest Resize::total_weight for which blend_rows tells a tie from any other mean.
inline constexpr double kMostBlendedWeight = 0x1p38;

struct ResizeKernels {
  // sums += weight * samples
  void (*add_weighted)(Type type, const void* samples, double weight, int count, double* sums);
  // Gives Resize::result.
  void (*take_results)(const Resize& resize, const double* sums, int count, Type type,
                       void* results);

  // For u8 and u16 that shrink by whole factors. The first is columns += samples, and the second
  // gives each result's weighted sum from its block's columns.
  void (*add_row)(Type type, const void* samples, int count, std::uint32_t* columns);
  void (*sum_blocks)(const Resize& resize, const std::uint32_t* columns, int channels,
                     double* sums);

  // For u8 that grows. The first gives the weighted sums along a row, of which it reads up to
  // SampleGroup::kReach samples past the end. The second gives Resize::result from two such rows,
  // and their weights over Resize::total_weight.
  void (*widen_row)(const std::uint8_t* samples, std::span<const SampleGroup> groups,
                    std::int32_t total_weight, std::int32_t* sums);
  void (*blend_rows)(const std::int32_t* upper, double upper_share, const std::int32_t* lower,
                     double lower_share, int count, std::uint8_t* results);
};

const ResizeKernels& resize();

}  // namespace cytomill::cpu::simd
