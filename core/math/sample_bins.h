#pragma once

// Histograms that several threads or tiles fill in parts, and finding ranked samples in them.

#include <array>
#include <cstdint>
#include <span>

#include "core/math/histogram.h"

namespace cytomill {

// Says which bin each sample is counted in. Integers always get a bin for each value.
struct SampleBins {
  static constexpr int kHalfKeys = 1 << 16;

  enum class Floats : std::uint8_t {
    kByLevel,     // As `levels` says.
    kByUpperKey,  // By the upper half of their sort keys.
    kByLowerKey,  // By the lower half, in one histogram for each of `uppers`.
  };

  Floats floats = Floats::kByUpperKey;
  Binning<float> levels{};
  std::uint32_t uppers[Percentiles::kRanks]{};  // No two are alike.
  int upper_count = 0;

  [[nodiscard]] int count(Type type) const {
    if (type == Type::kU8 || (type == Type::kF32 && floats == Floats::kByLevel))
      return Binning<std::uint8_t>::kBins;
    return type == Type::kF32 && floats == Floats::kByLowerKey ? upper_count * kHalfKeys
                                                               : kHalfKeys;
  }

  // The first bin for the floats whose keys have that upper half. -1 if they are not counted.
  [[nodiscard]] CYTOMILL_HOST_DEVICE int first_of(std::uint32_t upper) const {
    for (int i = 0; i < upper_count; ++i) {
      if (uppers[i] == upper) return i * kHalfKeys;
    }
    return -1;
  }

  // -1 for a sample that is not counted.
  template <class Sample>
  [[nodiscard]] CYTOMILL_HOST_DEVICE int of(Sample sample) const {
    if constexpr (Binning<Sample>::kIsFloat) {
      if (floats == Floats::kByLevel) return levels.bin_of(sample);
      const std::uint32_t key = sort_key(sample);
      if (floats == Floats::kByUpperKey) return static_cast<int>(key / kHalfKeys);
      const int first = first_of(key / kHalfKeys);
      return first < 0 ? -1 : first + static_cast<int>(key % kHalfKeys);
    } else {
      return sample;
    }
  }
};

// Finds the samples at given ranks. Integers take one histogram. Floats are ranked by the upper
// half of their sort keys, and then by the lower half.
class RankSearch {
 public:
  using Ranks = std::array<std::uint64_t, Percentiles::kRanks>;

  RankSearch(Type type, const Ranks& ranks) : is_float_(type == Type::kF32), ranks_(ranks) {}

  // The bins of the next histogram. Those of the first are the default ones.
  [[nodiscard]] const SampleBins& bins() const { return bins_; }

  // Takes that histogram, of all the samples. Returns whether it needs another.
  template <class Count>
  bool narrow(std::span<const Count> counts) {
    const bool is_lower = bins_.floats == SampleBins::Floats::kByLowerKey;
    for (int i = 0; i < Percentiles::kRanks; ++i) {
      const Count* own = &counts[is_lower ? bins_.first_of(keys_[i]) : 0];
      std::uint32_t bin = 0;
      while (ranks_[i] >= own[bin]) ranks_[i] -= own[bin++];
      keys_[i] = keys_[i] * SampleBins::kHalfKeys + bin;
    }
    if (is_lower || !is_float_) return false;
    bins_.floats = SampleBins::Floats::kByLowerKey;
    for (const std::uint32_t upper : keys_) {
      if (bins_.first_of(upper) < 0) bins_.uppers[bins_.upper_count++] = upper;
    }
    return true;
  }

  // The values at the percentiles whose ranks it has found.
  [[nodiscard]] Triple levels(const Percentiles& percentiles) const {
    double ranked[Percentiles::kRanks];
    for (int i = 0; i < Percentiles::kRanks; ++i)
      ranked[i] = is_float_ ? from_sort_key<float>(keys_[i]) : static_cast<double>(keys_[i]);
    return percentiles.levels(ranked);
  }

 private:
  bool is_float_;
  Ranks ranks_;  // Each becomes the sample's rank within its bin.
  std::array<std::uint32_t, Percentiles::kRanks> keys_{};
  SampleBins bins_;
};

}  // namespace cytomill
