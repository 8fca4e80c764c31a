// Percentiles and automatic thresholds, from a histogram for each band.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cpu/shared.h"
#include "cpu/simd/objects.h"
#include "cpu/simd/points.h"
#include "pipeline/steps/threshold.h"

namespace cytomill::cpu {
namespace {

// count_row(samples, counts) adds one row to its band's own counts.
template <class Sample, class CountRow>
Counts histogram(const LazyImage& image, int bins, const CountRow& count_row) {
  const std::size_t samples = static_cast<std::size_t>(image.shape.width) * image.shape.channels;
  // As if they overlapped, so that no band has far more bins than samples.
  const std::vector<Band> bands = image.bands(static_cast<int>(bins / samples));
  std::vector<Counts> parts(bands.size());
  image.workspace->for_each(bands, [&](Band band) {
    RowReader rows(image);
    Counts& counts = parts[band.index] = Counts(bins);
    for (int y = band.first; y < band.end; ++y) {
      count_row(std::span(rows.row<Sample>(y), samples), counts);
    }
  });
  for (const Counts& part : std::span(parts).subspan(1)) {
    std::ranges::transform(part, parts[0], parts[0].begin(), std::plus());
  }
  return std::move(parts[0]);
}

template <class Sample>
Counts count_levels(const LazyImage& image) {
  // Neighbours take turns among copies of a small histogram, or each increment of a flat image's
  // one bin would wait for the last.
  constexpr int kBins = Binning<Sample>::kBins;
  constexpr std::size_t kCopies = sizeof(Sample) == 1 ? 8 : 1;
  const auto count_row = [](std::span<const Sample> row, std::span<std::uint32_t> bins) {
    std::size_t i = 0;
    for (; i + kCopies <= row.size(); i += kCopies) {
      for (std::size_t copy = 0; copy < kCopies; ++copy) ++bins[copy * kBins + row[i + copy]];
    }
    for (; i < row.size(); ++i) ++bins[row[i]];
  };
  Counts counts = histogram<Sample>(image, kCopies * kBins, count_row);
  for (std::size_t i = kBins; i < counts.size(); ++i) counts[i % kBins] += counts[i];
  counts.resize(kBins);
  return counts;
}

Counts count_floats(const LazyImage& image, const SampleBins& bins) {
  const int count = bins.count(Type::kF32);
  if (bins.floats == SampleBins::Floats::kByLevel) {
    return count_levels<std::uint8_t>(
        map_rows(image, image.shape.with(Type::kU8), [&](const void* row, void* result) {
          simd::points().find_bins(bins.levels, static_cast<const float*>(row),
                                   image.shape.width * image.shape.channels,
                                   static_cast<std::uint8_t*>(result));
        }));
  }
  constexpr std::uint32_t kHalfKeys = SampleBins::kHalfKeys;
  if (bins.floats == SampleBins::Floats::kByUpperKey) {
    return histogram<float>(image, count, [](auto row, std::span<std::uint32_t> counts) {
      for (const float sample : row) ++counts[sort_key(sample) / kHalfKeys];
    });
  }
  // Which histogram of lower halves an upper half goes to, counting from 1.
  std::vector<std::uint8_t> place(kHalfKeys);
  for (int i = 0; i < bins.upper_count; ++i) place[bins.uppers[i]] = i + 1;
  return histogram<float>(image, count, [&](auto row, std::span<std::uint32_t> counts) {
    for (const float sample : row) {
      const std::uint32_t key = sort_key(sample);
      if (const int own = place[key / kHalfKeys]) ++counts[(own - 1) * kHalfKeys + key % kHalfKeys];
    }
  });
}

Binning<float> binning_of(Workspace& workspace, const Image& image) {
  const std::vector<Band> bands = workspace.bands(image.shape());
  std::vector<Moments> ranges(bands.size());
  workspace.for_each(bands, [&](Band band) {
    for (int y = band.first; y < band.end; ++y) {
      simd::objects().widen_range(image.row<float>(y), image.width(), ranges[band.index]);
    }
  });
  return {std::ranges::min(ranges, {}, &Moments::lowest).lowest(),
          std::ranges::max(ranges, {}, &Moments::highest).highest()};
}

}  // namespace

Counts count_in_bins(const LazyImage& image, const SampleBins& bins) {
  if (image.shape.type == Type::kF32) return count_floats(image, bins);
  return image.shape.type == Type::kU8 ? count_levels<std::uint8_t>(image)
                                       : count_levels<std::uint16_t>(image);
}

Triple percentile_values(const LazyImage& image, const Percentiles& percentiles) {
  RankSearch::Ranks ranks{};
  std::ranges::copy(percentiles.ranks, ranks.begin());
  RankSearch search(image.shape.type, ranks);
  while (search.narrow<std::uint32_t>(count_in_bins(image, search.bins()))) {
  }
  return search.levels(percentiles);
}

Triple choose_threshold(Workspace& workspace, const Image& input,
                        const ThresholdSettings& settings) {
  SampleBins bins{SampleBins::Floats::kByLevel};
  if (input.type() == Type::kF32) bins.levels = binning_of(workspace, input);
  const Counts counts = count_in_bins(view(workspace, input), bins);
  return threshold_from_counts(std::vector<std::uint64_t>(counts.begin(), counts.end()),
                               input.type(), bins.levels, settings);
}

LazyOutcome stretch(Workspace& workspace, const Image& input, Normalization plan) {
  const LazyImage image = view(workspace, input);
  const Triple levels = plan.exposure.black_and_white(percentile_values(image, plan.percentiles));
  plan.stretch.constants.a = levels.a;
  plan.stretch.constants.b = levels.b;
  return {map_pixels(image, plan.stretch), {{"low", levels.a}, {"high", levels.b}}};
}

BandScratch histogram_scratch(const Shape& image) {
  // Floats are ranked in up to four histograms of 16 bits, and a thread may take four bands.
  const double counts =
      (image.type == Type::kU8 ? 4096 : 4 << 16) * (image.type == Type::kF32 ? 4 : 1);
  return {reference::bin_totals_bytes(image),
          {4 * counts, 4 * static_cast<double>(image.samples()) + counts}};
}

}  // namespace cytomill::cpu
