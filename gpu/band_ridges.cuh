#pragma once

// Gradient and non-maximum suppression on a grey u8 image. A band is a byte of each mask.

#include <cstdint>

#include "core/canny_math.h"
#include "gpu/atomics.cuh"
#include "gpu/bands.cuh"
#include "gpu/ridges.cuh"

namespace cytomill::gpu {

template <bool kIsL1>
class BandRidges {
 public:
  static constexpr int kRadius = 2;
  static constexpr int kWords = 2;
  static constexpr int kRows = 22;

  explicit BandRidges(const RidgeSearch<std::uint8_t>& search)
      : settings_(search.settings),
        measuring_(search.measuring),
        largest_strength_(search.largest_strength),
        candidates_(as_bytes(search.candidates)),
        strong_(as_bytes(search.strong)) {}

  template <class Band>
  __device__ void operator()(const Band& band) const {
    const double measured = largest_strength_ == nullptr || measuring_ ? 0 : *largest_strength_;
    const CannyThresholds thresholds = canny_thresholds(settings_, measured);
    const int low = strength_limit<int>(thresholds.low, kIsL1);
    const int high = strength_limit<int>(thresholds.high, kIsL1);

    Sums above = sums_of(band.row(-2));
    Sums level = sums_of(band.row(-1));
    auto next = band.row(0);
    Slopes earlier{};
    Slopes own{};
    int largest = 0;
#pragma unroll 3
    for (int y = -1; y <= kRows; ++y) {
      const Sums below = sums_of(next);
      next = band.row(y + 2);
      Slopes later;
#pragma unroll
      for (int i = 0; i < kPlaces; ++i) {
        later.at[i] = sobel_slope(above.at[i], level.at[i], below.at[i], kIsL1);
        if (!band.has_row(y) || !band.has_column(i - 1)) later.at[i].strength = 0;
      }
      if (measuring_) {
#pragma unroll
        for (const Slope<int>& slope : later.at) largest = max(largest, slope.strength);
      } else if (y > 0) {
        suppress(band, y - 1, earlier, own, later, low, high);
      }
      above = level;
      level = below;
      earlier = own;
      own = later;
    }
    // Doubles that are not negative sort as their bits do.
    if (measuring_) {
      atomic_raise(*reinterpret_cast<std::uint64_t*>(largest_strength_),
                   same_bits<std::uint64_t>(static_cast<double>(largest)));
    }
  }

 private:
  static constexpr int kPlaces = kWords * kWordPixels + 2;

  // Each is for a row of the band, and one more pixel at each end.
  struct Sums {
    SobelRow<int> at[kPlaces];
  };
  struct Slopes {
    Slope<int> at[kPlaces];
  };

  static Rows<std::uint8_t> as_bytes(const MaskRows& mask) {
    return {reinterpret_cast<std::uint8_t*>(mask.first), mask.stride * sizeof(std::uint32_t),
            mask.width, mask.height};
  }

  template <class Row>
  __device__ static Sums sums_of(const Row& row) {
    Sums sums;
#pragma unroll
    for (int i = 0; i < kPlaces; ++i) sums.at[i] = sobel_row(row[i - 2], row[i - 1], row[i]);
    return sums;
  }

  template <class Band>
  __device__ void suppress(const Band& band, int y, const Slopes& above, const Slopes& level,
                           const Slopes& below, int low, int high) const {
    unsigned ridges = 0;
    unsigned strong = 0;
#pragma unroll
    for (int i = 1; i + 1 < kPlaces; ++i) {
      const auto [strength, direction] = level.at[i];
      const auto neighbor = [&, way = direction](const Slopes& row, int side) {
        int found = row.at[i - side].strength;
        if (way == Direction::kDownRight) found = row.at[i + side].strength;
        if (way == Direction::kDown) found = row.at[i].strength;
        return way == Direction::kAcross ? level.at[i + side].strength : found;
      };
      const int before = max(neighbor(above, -1), low);
      if (is_ridge(before, strength, neighbor(below, 1), direction)) ridges |= 1U << (i - 1);
      if (strength > high) strong |= 1U << (i - 1);
    }
    band.put(candidates_, y, static_cast<std::uint8_t>(ridges));
    band.put(strong_, y, static_cast<std::uint8_t>(ridges & strong));
  }

  CannySettings settings_;
  bool measuring_;
  double* largest_strength_;
  Rows<std::uint8_t> candidates_;
  Rows<std::uint8_t> strong_;
};

}  // namespace cytomill::gpu
