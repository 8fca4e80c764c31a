#include <algorithm>
#include <limits>
#include <vector>

#include "core/base/cancellation.h"
#include "core/math/histogram.h"
#include "cpu_reference/kernels/rows.h"
#include "cpu_reference/step_context.h"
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
Triple percentile_values(const Image& image, const Percentiles& percentiles) {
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
  return level_from_counts(counts, binning, settings);
}

template <class Sample>
Outcome threshold_of(const StepContext& context) {
  const Image& input = context.input();
  ThresholdSettings settings = threshold_settings(context.step.arguments);
  if (settings.floor_is_auto) {
    settings.floor = noise_floor<Sample>(
        percentile_values<Sample>(input, noise_percentiles(input.shape().samples())));
  }
  PointOp op = settings.op();
  if (settings.uses_histogram()) {
    op.constants = choose_level<Sample>(input, settings);
    return {map_pixels(input, op), {{"threshold", op.constants.b}}};
  }
  if (context.other() != nullptr) return {map_pixels(input, op, context.other())};
  const Image means = box_mean(input, settings.radius, Border::kReplicate);
  return {map_pixels(input, op, &means)};
}

}  // namespace

template <class Sample>
Triple level_from_counts(std::span<const std::uint64_t> counts, const Binning<Sample>& binning,
                         const ThresholdSettings& settings) {
  std::vector<BinTotals> totals(binning.kBins);
  BinTotals running{};
  for (int bin = 0; bin < binning.kBins; ++bin) {
    running = {running.count + counts[bin], running.sum + counts[bin] * bin};
    totals[bin] = running;
  }
  const auto best = [](int first, int last, const auto& score) {
    int winner = first;
    for (int bin = first + 1; bin <= last; ++bin) {
      if (score(bin) > score(winner)) winner = bin;
    }
    return winner;
  };
  return settings.choose(totals.data(), binning, best);
}

template Triple level_from_counts(std::span<const std::uint64_t>, const Binning<std::uint8_t>&,
                                  const ThresholdSettings&);
template Triple level_from_counts(std::span<const std::uint64_t>, const Binning<std::uint16_t>&,
                                  const ThresholdSettings&);
template Triple level_from_counts(std::span<const std::uint64_t>, const Binning<float>&,
                                  const ThresholdSettings&);

Outcome stretch(const Image& input, Normalization plan) {
  const Triple levels = with_sample_type(input.type(), [&]<class Sample>(Sample) {
    return percentile_values<Sample>(input, plan.percentiles);
  });
  plan.stretch.constants.a = levels.a;
  plan.stretch.constants.b = levels.b;
  return {map_pixels(input, plan.stretch), {{"low", levels.a}, {"high", levels.b}}};
}

Triple otsu_level(const Image& input) {
  return choose_level<float>(input, {ThresholdSettings::Method::kOtsu});
}

Outcome normalize(const StepContext& context) {
  return stretch(context.input(), normalization(context.input().shape(), context.step.arguments));
}

Outcome threshold(const StepContext& context) {
  return with_sample_type(context.input().type(),
                          [&]<class Sample>(Sample) { return threshold_of<Sample>(context); });
}

}  // namespace cytomill::reference
