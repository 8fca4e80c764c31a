// Percentiles and automatic thresholds, by sorting and counting every sample.

#include <algorithm>
#include <limits>
#include <vector>

#include "core/base/cancellation.h"
#include "core/math/histogram.h"
#include "cpu_reference/kernels/rows.h"
#include "cpu_reference/shared.h"
#include "pipeline/steps/threshold.h"
#include "pipeline/steps/tone.h"

namespace cytomill::reference {
namespace {

template <class Sample>
std::vector<Sample> all_samples(const Image& image) {
  std::vector<Sample> samples;
  samples.reserve(image.shape().samples());
  for (int y = 0; y < image.height(); ++y) {
    cancellation_point(image.width());
    const auto row = samples_of<Sample>(image, y);
    samples.insert(samples.end(), row.begin(), row.end());
  }
  return samples;
}

template <class Sample>
Triple percentiles_of(const Image& image, const Percentiles& percentiles) {
  std::vector<Sample> samples = all_samples<Sample>(image);
  double ranked[Percentiles::kRanks];
  for (int i = 0; i < Percentiles::kRanks; ++i) {
    std::ranges::nth_element(samples, samples.begin() + percentiles.ranks[i]);
    ranked[i] = samples[percentiles.ranks[i]];
  }
  return percentiles.levels(ranked);
}

template <class Sample>
Triple choose_level(const Image& image, const ThresholdSettings& settings) {
  const std::vector<Sample> samples = all_samples<Sample>(image);
  const auto [lowest, highest] = std::ranges::minmax(samples);
  const Binning<Sample> binning{static_cast<double>(lowest), static_cast<double>(highest)};
  std::vector<std::uint64_t> counts(binning.kBins);
  for (const Sample sample : samples) ++counts[binning.bin_of(sample)];
  return threshold_from_counts(counts, image.type(), {binning.lowest, binning.highest}, settings);
}

}  // namespace

Triple percentile_values(const Image& image, const Percentiles& percentiles) {
  return with_sample_type(image.type(), [&]<class Sample>(Sample) {
    return percentiles_of<Sample>(image, percentiles);
  });
}

Outcome stretch(const Image& input, Normalization plan) {
  const Triple levels = plan.exposure.black_and_white(percentile_values(input, plan.percentiles));
  plan.stretch.constants.a = levels.a;
  plan.stretch.constants.b = levels.b;
  return {map_pixels(input, plan.stretch), {{"low", levels.a}, {"high", levels.b}}};
}

Triple choose_threshold(const Image& image, const ThresholdSettings& settings) {
  return with_sample_type(
      image.type(), [&]<class Sample>(Sample) { return choose_level<Sample>(image, settings); });
}

double bin_totals_bytes(const Shape& image) {
  return image.type == Type::kU8 ? 8192 : 28 << 16;
}

double histogram_scratch_bytes(const Shape& image) {
  return static_cast<double>(image.bytes()) + bin_totals_bytes(image);
}

}  // namespace cytomill::reference
