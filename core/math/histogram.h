#pragma once

// How threshold and normalize choose values from an image's histogram, on every back end.

#include <cfloat>
#include <cstdint>
#include <type_traits>

#include "core/math/host_device.h"
#include "core/math/pixel.h"
#include "core/math/point_ops.h"

namespace cytomill {

// How samples map to a histogram's bins. Integers get a bin for each value. Floats get 256 bins,
// from their lowest value to their highest.
template <class Sample>
struct Binning {
  static constexpr bool kIsFloat = std::is_floating_point_v<Sample>;
  static constexpr int kBins = sizeof(Sample) == 2 ? 65536 : 256;

  double lowest = 0;
  double highest = 0;

  [[nodiscard]] CYTOMILL_HOST_DEVICE int bin_of(Sample sample) const {
    if (!kIsFloat) return static_cast<int>(sample);
    if (sample == lowest) return 0;
    return lesser(static_cast<int>((sample - lowest) * kBins / (highest - lowest)), kBins - 1);
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE double centre_of(int bin) const {
    return kIsFloat ? lowest + (bin + 0.5) * (highest - lowest) / kBins : bin;
  }
};

// A histogram's running totals, up to and including one bin.
struct BinTotals {
  std::uint64_t count;
  std::uint64_t sum;  // Of each sample's bin number.
};

// Otsu's and the triangle method, on a histogram's running totals. Each takes `best(first, last,
// score)`, which returns the bin from first to last with the highest score(bin), and the lowest of
// equals.
struct Histogram {
  const BinTotals* totals;
  int bins;

  [[nodiscard]] CYTOMILL_HOST_DEVICE double count(int bin) const {
    return static_cast<double>(totals[bin].count - (bin > 0 ? totals[bin - 1].count : 0));
  }

  // Returns the last bin of the lower class. The difference of the classes' means is exact, so true
  // ties stay ties.
  template <class Best>
  [[nodiscard]] CYTOMILL_HOST_DEVICE int otsu(const Best& best) const {
    const BinTotals all = totals[bins - 1];
    return best(0, bins - 1, [&](int bin) {
      const BinTotals low = totals[bin];
      const BinTotals high = {all.count - low.count, all.sum - low.sum};
      if (low.count == 0) return -1.0;
      if (high.count == 0) return 0.0;
      const __uint128_t gap = __uint128_t{high.sum} * low.count - __uint128_t{low.sum} * high.count;
      const double size = to_double(gap);
      return size * size / (static_cast<double>(low.count) * static_cast<double>(high.count));
    });
  }

  // A line runs from the empty bin at the end of the longer tail to the top of the peak. As in
  // OpenCV, the result lies one bin outward of where the histogram hangs farthest below that line.
  template <class Best>
  [[nodiscard]] CYTOMILL_HOST_DEVICE int triangle(const Best& best) const {
    const int last = bins - 1;
    const int peak = best(0, last, [&](int bin) { return count(bin); });
    const int left = best(0, last, [&](int bin) { return lesser(count(bin), 1.0); });
    const int right =
        best(0, last, [&](int bin) { return static_cast<double>(totals[bin].count); });
    const int left_length = peak - greater(left - 1, 0);
    const int right_length = lesser(right + 1, last) - peak;
    const int inward = left_length < right_length ? -1 : 1;
    const int length = greater(left_length, right_length);
    const int foot = peak - inward * length;
    // OpenCV measures from the end of the histogram, which matters only against the foot's 0.
    const int start = inward > 0 ? foot : last - foot;
    const int steps = best(0, length, [&](int step) {
      return step == 0 ? 0 : count(peak) * (start + step) - length * count(foot + inward * step);
    });
    return foot + inward * (steps - 1);
  }
};

// Two percentiles of `count` samples, interpolated between ranks as in NumPy.
struct Percentiles {
  static constexpr int kRanks = 4;

  std::uint32_t ranks[kRanks]{};  // From 0: the two that each percentile lies between.
  double fractions[2]{};

  Percentiles(double low, double high, std::int64_t count) {
    for (int i = 0; i < 2; ++i) {
      const Place place = place_of(i == 0 ? low : high, count);
      ranks[2 * i] = static_cast<std::uint32_t>(place.below);
      ranks[2 * i + 1] = static_cast<std::uint32_t>(place.above);
      fractions[i] = place.fraction;
    }
  }

  // A percentile's place among the ranks, in 64 bits, because a slide may have more samples than
  // `ranks` can count.
  struct Place {
    std::int64_t below;
    std::int64_t above;
    double fraction;
  };
  static Place place_of(double percentile, std::int64_t count) {
    const double position = static_cast<double>(count - 1) * percentile / 100;
    const auto rank = static_cast<std::int64_t>(position);
    return {rank, lesser(rank + 1, count - 1), position - static_cast<double>(rank)};
  }

  // The values at the two percentiles, from the samples that have the ranks above.
  [[nodiscard]] CYTOMILL_HOST_DEVICE Triple levels(const double (&ranked)[kRanks]) const {
    return {ranked[0] + fractions[0] * (ranked[1] - ranked[0]),
            ranked[2] + fractions[1] * (ranked[3] - ranked[2]), 0};
  }
};

// The background's noise is judged by the darkest quarter of the image, so objects may cover the
// rest. For Gaussian noise, the floor lies 7 standard deviations above the background.
inline constexpr double kNoisePercentiles[2] = {5, 25};

inline Percentiles noise_percentiles(std::int64_t count) {
  return {kNoisePercentiles[0], kNoisePercentiles[1], count};
}

template <class Sample>
CYTOMILL_HOST_DEVICE double noise_floor(Triple levels) {
  // Rounding to whole numbers can hide a small spread.
  constexpr double kLeastSpread = std::is_floating_point_v<Sample> ? 0 : 0.5;
  return levels.b + 8 * greater(levels.b - levels.a, kLeastSpread);
}

struct ThresholdSettings {
  enum class Method : std::uint8_t { kValue, kOtsu, kTriangle, kAdaptive, kAbove };

  Method method;
  double value = 0;
  double scale = 1;
  double offset = 0;
  double floor = -DBL_MAX;
  bool floor_is_auto = false;
  bool invert = false;
  int radius = 0;

  [[nodiscard]] CYTOMILL_HOST_DEVICE bool uses_histogram() const {
    return method == Method::kOtsu || method == Method::kTriangle;
  }

  // The point operation that compares each pixel. With uses_histogram(), its constants come from
  // choose() instead.
  [[nodiscard]] CYTOMILL_HOST_DEVICE PointOp op() const {
    const bool per_pixel = method == Method::kAdaptive || method == Method::kAbove;
    return {.kind = per_pixel ? PointOp::Kind::kAbove : PointOp::Kind::kThreshold,
            .type = Type::kMask,
            .invert = invert,
            .constants = {per_pixel ? scale : value, offset, floor}};
  }

  // Returns the threshold to compare with, and the one to report. They differ for an image of one
  // value, which has no foreground, however the threshold is scaled or inverted.
  template <class Sample, class Best>
  [[nodiscard]] CYTOMILL_HOST_DEVICE Triple choose(const BinTotals* totals,
                                                   const Binning<Sample>& binning,
                                                   const Best& best) const {
    const Histogram histogram{totals, binning.kBins};
    const int split = histogram.otsu(best);
    if (totals[split].count == totals[binning.kBins - 1].count) {
      return {invert ? -DBL_MAX : DBL_MAX, greater(binning.centre_of(split), floor), 0};
    }
    const int bin = method == Method::kOtsu ? split : histogram.triangle(best);
    const double level = greater(binning.centre_of(bin) * scale - offset, floor) + 0.0;
    return {level, level, 0};
  }
};

}  // namespace cytomill
