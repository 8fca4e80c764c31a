// Percentiles and automatic thresholds, from a histogram for each band.

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "cpu/shared.h"
#include "cpu/simd/objects.h"
#include "cpu/simd/points.h"

namespace cytomill::cpu {
namespace {

// No image has as many as 2^32 samples.
using Counts = std::vector<std::uint32_t>;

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
  constexpr std::size_t kCopies = sizeof(Sample) == 1 ? 4 : 1;
  Counts counts = histogram<Sample>(image, kCopies * kBins,
                                    [](std::span<const Sample> row, std::span<std::uint32_t> bins) {
                                      for (std::size_t i = 0; i < row.size(); ++i)
                                        ++bins[i % kCopies * kBins + row[i]];
                                    });
  for (std::size_t i = kBins; i < counts.size(); ++i) counts[i % kBins] += counts[i];
  counts.resize(kBins);
  return counts;
}

// The bin that holds the sample of that rank, which becomes its rank within the bin.
std::uint32_t bin_at_rank(const std::uint32_t* counts, std::uint32_t& rank) {
  std::uint32_t bin = 0;
  while (rank >= counts[bin]) rank -= counts[bin++];
  return bin;
}

using Ranked = double[Percentiles::kRanks];

template <class Sample>
void find_ranked(const LazyImage& image, Percentiles percentiles, Ranked& ranked) {
  const Counts counts = count_levels<Sample>(image);
  for (int i = 0; i < Percentiles::kRanks; ++i) {
    ranked[i] = bin_at_rank(counts.data(), percentiles.ranks[i]);
  }
}

// Floats are ranked by the upper half of their sort keys, and then by the lower half.
template <>
void find_ranked<float>(const LazyImage& image, Percentiles percentiles, Ranked& ranked) {
  constexpr int kHalf = 16;
  constexpr int kBins = 1 << kHalf;
  const Counts upper_counts =
      histogram<float>(image, kBins, [](auto row, std::span<std::uint32_t> bins) {
        for (const float sample : row) ++bins[sort_key(sample) >> kHalf];
      });
  std::array<std::uint32_t, Percentiles::kRanks> uppers{};
  // Which histogram of lower halves an upper half goes to, counting from 1.
  std::vector<std::uint8_t> place(kBins);
  int places = 0;
  for (int i = 0; i < Percentiles::kRanks; ++i) {
    uppers[i] = bin_at_rank(upper_counts.data(), percentiles.ranks[i]);
    if (place[uppers[i]] == 0) place[uppers[i]] = ++places;
  }
  const Counts lower_counts =
      histogram<float>(image, places * kBins, [&](auto row, std::span<std::uint32_t> bins) {
        for (const float sample : row) {
          const std::uint32_t key = sort_key(sample);
          if (const int own = place[key >> kHalf]) ++bins[(own - 1) * kBins + key % kBins];
        }
      });
  for (int i = 0; i < Percentiles::kRanks; ++i) {
    const std::uint32_t lower =
        bin_at_rank(&lower_counts[(place[uppers[i]] - 1) * kBins], percentiles.ranks[i]);
    ranked[i] = from_sort_key<float>(uppers[i] << kHalf | lower);
  }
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

Triple percentile_values(const LazyImage& image, const Percentiles& percentiles) {
  Ranked ranked;
  with_sample_type(image.shape.type,
                   [&]<class Sample>(Sample) { find_ranked<Sample>(image, percentiles, ranked); });
  return percentiles.levels(ranked);
}

Triple choose_threshold(Workspace& workspace, const Image& input,
                        const ThresholdSettings& settings) {
  const LazyImage image = view(workspace, input);
  const auto level_from = [&](const Counts& counts, const auto& binning) {
    return reference::level_from_counts(std::vector<std::uint64_t>(counts.begin(), counts.end()),
                                        binning, settings);
  };
  return with_sample_type(input.type(), [&]<class Sample>(Sample) {
    if constexpr (std::is_floating_point_v<Sample>) {
      const Binning<float> binning = binning_of(workspace, input);
      const LazyImage bins =
          map_rows(image, input.shape().with(Type::kU8), [&](const void* row, void* result) {
            simd::points().find_bins(binning, static_cast<const float*>(row), input.width(),
                                     static_cast<std::uint8_t*>(result));
          });
      return level_from(count_levels<std::uint8_t>(bins), binning);
    } else {
      return level_from(count_levels<Sample>(image), Binning<Sample>{});
    }
  });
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
