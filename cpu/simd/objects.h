#pragma once

// The kernels of statistics, runs and distances.

#include <cstdint>
#include <span>

#include "core/image/rows.h"
#include "core/image/run.h"
#include "core/image/shape.h"
#include "core/math/exact_sum.h"
#include "core/math/objects.h"

namespace cytomill::cpu::simd {

// Distances under this are found by looking along the row, in 16 bits.
inline constexpr int kNear = 127;
inline constexpr std::int16_t kNearSquared = kNear * kNear;
// The most lanes of 16 bits that any target's vector has.
inline constexpr int kMostShortLanes = 32;

struct ObjectKernels {
  // Leaves the same number in each sum as Moments::add would.
  void (*add_moments)(Type type, const void* samples, int count, Moments& moments);
  // Updates only the range of `moments`, as Moments::widen does.
  void (*widen_range)(const float* samples, int count, Moments& moments);

  // Each writes a mask's row, set where a pixel differs from the one before it, and returns how
  // many of those pixels are not 0. The first pixel is compared with 0. A mask's run that ends with
  // the row may set a spare bit.
  std::uint32_t (*find_changes)(const Label* labels, int width, std::uint32_t* words);
  std::uint32_t (*find_mask_changes)(const std::uint32_t* mask, int width, std::uint32_t* words);
  // Writes a whole row of labels, which is 0 between the runs.
  void (*draw_runs)(std::span<const Run> runs, int width, Label* labels);
  // The same, but faster, for a caller that clears the background: each run goes on to the next.
  void (*draw_over_gaps)(std::span<const Run> runs, int width, Label* labels);
  // Copies a row of labels where a mask's row is set, and writes 0 elsewhere. It can work in place.
  void (*keep_set)(const Label* labels, const std::uint32_t* mask, int width, Label* results);

  // As ShapeSums::add_outline on each pixel. The run may be only a part of one.
  void (*add_outline)(const Run& run, const Rows<const Label>& labels, ShapeSums& sums);

  // One row of a sweep along the columns. A depth becomes one more than the one before it where
  // the label is the same, 1 where it is not, and 0 for the label 0. It stays at kEndless. With
  // `keeps_lesser`, it never rises.
  void (*deepen)(const Label* labels, const Label* labels_before, const int* depths_before,
                 bool keeps_lesser, int count, int* depths);
  // The squares of the depths, up to kNearSquared.
  void (*square_depths)(const int* depths, int count, std::int16_t* squares);
  // For each x, the least squares[x + k] + k * k, which is the squared distance if it is under
  // kNearSquared. Returns the highest. `squares` has halos of kNear, and both have room for
  // kMostShortLanes more.
  int (*look_along_row)(const std::int16_t* squares, int count, std::int16_t* nearest);
  void (*take_roots)(const std::int16_t* squares, int count, float* roots);
};

const ObjectKernels& objects();

}  // namespace cytomill::cpu::simd
