#pragma once

// Gradient and non-maximum suppression on a grey u8 image. A swath is a byte of each mask.
//
// These are the rules of canny_math.h in floats, which a GPU works twice as fast as integers. Every
// slope and strength is whole and under 2^24, so none rounds.

#include <cstdint>

#include "core/math/canny.h"
#include "gpu/kernels/atomics.cuh"
#include "gpu/kernels/filtering/canny_nms.cuh"
#include "gpu/kernels/filtering/swaths.cuh"

namespace cytomill::gpu {

// With kMeasures, it only finds the largest strength.
template <bool kIsL1, bool kMeasures>
class SwathCannyNms {
 public:
  static constexpr int kRadius = 2;
  static constexpr int kWords = 2;
  static constexpr int kRows = 22;
  // This variant barely spills with fewer registers than the compiler would take.
  static constexpr int kLeastBlocks = kIsL1 || kMeasures ? 0 : 6;

  explicit SwathCannyNms(const CannyNms<std::uint8_t>& search)
      : settings_(search.settings),
        largest_strength_(search.largest_strength),
        candidates_(as_bytes(search.candidates)),
        strong_(as_bytes(search.strong)) {}

  template <class Swath>
  __device__ void operator()(const Swath& swath) const {
    const double measured = largest_strength_ == nullptr || kMeasures ? 0 : *largest_strength_;
    const CannyThresholds thresholds = canny_thresholds(settings_, measured);
    const auto low = static_cast<float>(strength_limit<int>(thresholds.low, kIsL1));
    const auto high = static_cast<float>(strength_limit<int>(thresholds.high, kIsL1));

    Sums above = sums_of(swath.row(-2));
    Sums level = sums_of(swath.row(-1));
    auto next = swath.row(0);
    Slopes earlier{};
    Slopes own{};
    float largest = 0;
#pragma unroll 3
    for (int y = -1; y <= kRows; ++y) {
      const Sums below = sums_of(next);
      next = swath.row(y + 2);
      const float inside = swath.has_row(y) ? 1 : 0;
      Slopes later;
#pragma unroll
      for (int i = 0; i < kPlaces; ++i) {
        const float dx =
            fmaf(2, level.at[i].difference, above.at[i].difference + below.at[i].difference);
        const float dy = below.at[i].sum - above.at[i].sum;
        const float strength = kIsL1 ? fabsf(dx) + fabsf(dy) : fmaf(dx, dx, dy * dy);
        later.at[i] = {dx, dy, swath.has_column(i - 1) ? strength * inside : 0};
      }
      if constexpr (kMeasures) {
#pragma unroll
        for (const Place& place : later.at) largest = fmaxf(largest, place.strength);
      } else if (y > 0) {
        suppress(swath, y - 1, earlier, own, later, low, high);
      }
      above = level;
      level = below;
      earlier = own;
      own = later;
    }
    // Doubles that are not negative sort as their bits do.
    if constexpr (kMeasures) {
      atomic_raise(*reinterpret_cast<std::uint64_t*>(largest_strength_),
                   same_bits<std::uint64_t>(static_cast<double>(largest)));
    }
  }

 private:
  static constexpr int kPlaces = kWords * kWordPixels + 2;

  struct Place {
    float dx;
    float dy;
    float strength;
  };
  // Each is for a row of the swath, and one more pixel at each end.
  struct Sums {
    SobelRow<float> at[kPlaces];
  };
  struct Slopes {
    Place at[kPlaces];
  };

  static Rows<std::uint8_t> as_bytes(const MaskRows& mask) {
    return {reinterpret_cast<std::uint8_t*>(mask.first), mask.stride * sizeof(std::uint32_t),
            mask.width, mask.height};
  }

  template <class Row>
  __device__ static Sums sums_of(const Row& row) {
    Sums sums;
#pragma unroll
    for (int i = 0; i < kPlaces; ++i) {
      const float left = row.raised(i - 2);
      const float right = row.raised(i);
      sums.at[i] = {right - left, fmaf(2, row.raised(i - 1), left + right)};
    }
    return sums;
  }

  template <class Swath>
  __device__ void suppress(const Swath& swath, int y, const Slopes& above, const Slopes& level,
                           const Slopes& below, float low, float high) const {
    unsigned ridges = 0;
    unsigned strong = 0;
#pragma unroll
    for (int i = kPlaces - 2; i > 0; --i) {
      const auto [dx, dy, strength] = level.at[i];
      // A fused product keeps its sign, however it rounds.
      const auto steepness = [run = fabsf(dx), rise = fabsf(dy)](float tangent) {
        return fmaf(run, -tangent / kTan45, rise);
      };
      const bool is_across = steepness(kTan22) < 0;
      const bool is_down = steepness(kTan67) > 0;
      const bool is_down_right = dx * dy > 0;
      // A pixel wins a tie with the next, unless that is on a diagonal.
      const auto neighbor = [&](const Slopes& row, int side) {
        const auto eased = [side](float other) { return side > 0 ? other - 1 : other; };
        const float diagonal =
            is_down_right ? row.at[i + side].strength : row.at[i - side].strength;
        const float vertical = is_down ? eased(row.at[i].strength) : diagonal;
        return is_across ? eased(level.at[i + side].strength) : vertical;
      };
      // The difference's sign is the pixel's bit.
      const auto shift_in = [own = strength](unsigned& bits, float to_beat) {
        bits = __funnelshift_l(__float_as_uint(to_beat - own), bits, 1);
      };
      shift_in(ridges, fmaxf(fmaxf(neighbor(above, -1), neighbor(below, 1)), low));
      shift_in(strong, high);
    }
    swath.put(candidates_, y, static_cast<std::uint8_t>(ridges));
    swath.put(strong_, y, static_cast<std::uint8_t>(ridges & strong));
  }

  CannySettings settings_;
  double* largest_strength_;
  Rows<std::uint8_t> candidates_;
  Rows<std::uint8_t> strong_;
};

}  // namespace cytomill::gpu
