// The reducers of threshold, normalize and expose, which choose their values from the whole image's
// histogram.

#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>
#include <optional>

#include "cpu/runs/sums.h"
#include "cpu/simd/objects.h"
#include "cpu/simd/points.h"
#include "cpu_reference/shared.h"
#include "pipeline/steps/threshold.h"
#include "pipeline/steps/tone.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {
namespace {

// Floats take a pass to find the bins, and another to fill them.
int passes_for(const Step& step) {
  return step.input_shape().type == Type::kF32 ? 2 : 1;
}

template <class Sample, class Visit>
void for_each_row(const TilePixels& pixels, const Visit& visit) {
  const Image& image = *pixels.images.front();
  const Rect inner = pixels.inner();
  for (int y = inner.top; y < inner.bottom; ++y) {
    visit(std::span(image.row<Sample>(y) + inner.left * image.channels(),
                    static_cast<std::size_t>(inner.width()) * image.channels()));
  }
}

class Counts {
 public:
  void reset(std::size_t bins) { totals_.assign(bins, 0); }
  [[nodiscard]] std::span<const std::uint64_t> totals() const { return totals_; }

  // count_row(samples, bins) adds a row to the tile's own counts.
  template <class Sample, class CountRow>
  void add(const TilePixels& pixels, const CountRow& count_row) {
    std::vector<std::uint32_t> own(totals_.size());
    for_each_row<Sample>(pixels,
                         [&](std::span<const Sample> row) { count_row(row, std::span(own)); });
    const std::scoped_lock lock(mutex_);
    std::ranges::transform(totals_, own, totals_.begin(), std::plus());
  }

  // A bin for each value.
  template <class Sample>
  void add_values(const TilePixels& pixels) {
    add<Sample>(pixels, [](auto row, auto bins) {
      for (const Sample sample : row) ++bins[sample];
    });
  }

 private:
  std::mutex mutex_;
  std::vector<std::uint64_t> totals_;
};

// The levels at two percentiles. Floats are ranked by the upper half of their sort keys, and then
// by the lower half.
template <class Sample>
class PercentileSearch {
 public:
  PercentileSearch(double low, double high) : percentiles_{low, high} {
    counts_.reset(kIsFloat ? kHalfBins : Binning<Sample>::kBins);
  }

  void take(const TilePixels& pixels) {
    if constexpr (!kIsFloat) {
      counts_.add_values<Sample>(pixels);
    } else if (samples_ == 0) {
      counts_.add<float>(pixels, [](auto row, auto bins) {
        for (const float sample : row) ++bins[sort_key(sample) / kHalfBins];
      });
    } else {
      counts_.add<float>(pixels, [&](auto row, auto bins) {
        for (const float sample : row) count_lower_half(sort_key(sample), bins);
      });
    }
  }

  void end_pass() {
    const std::span<const std::uint64_t> totals = counts_.totals();
    if (samples_ > 0) {
      for (int i = 0; i < kRanks; ++i) {
        keys_[i] = keys_[i] * kHalfBins + bin_at_rank(totals.subspan(i * kHalfBins), ranks_[i]);
      }
      return;
    }
    samples_ = std::reduce(totals.begin(), totals.end());
    for (int i = 0; i < kRanks; ++i) {
      const Percentiles::Place place = Percentiles::place_of(percentiles_[i / 2], samples_);
      ranks_[i] = i % 2 == 0 ? place.below : place.above;
      keys_[i] = bin_at_rank(totals, ranks_[i]);
    }
    if (kIsFloat) counts_.reset(kRanks * kHalfBins);
  }

  [[nodiscard]] Triple values() const {
    double ranked[kRanks];
    for (int i = 0; i < kRanks; ++i)
      ranked[i] = kIsFloat ? from_sort_key<float>(keys_[i]) : keys_[i];
    return Percentiles(percentiles_[0], percentiles_[1], samples_).levels(ranked);
  }

 private:
  static constexpr bool kIsFloat = Binning<Sample>::kIsFloat;
  static constexpr int kRanks = Percentiles::kRanks;
  static constexpr std::uint32_t kHalfBins = 1 << 16;

  // `rank` becomes the sample's rank within that bin.
  static std::uint32_t bin_at_rank(std::span<const std::uint64_t> totals, std::uint64_t& rank) {
    std::uint32_t bin = 0;
    while (rank >= totals[bin]) rank -= totals[bin++];
    return bin;
  }

  void count_lower_half(std::uint32_t key, std::span<std::uint32_t> bins) const {
    for (int i = 0; i < kRanks; ++i) {
      if (key / kHalfBins == keys_[i]) ++bins[i * kHalfBins + key % kHalfBins];
    }
  }

  std::array<double, 2> percentiles_;
  Counts counts_;
  std::int64_t samples_ = 0;  // Known after the first pass.
  std::array<std::uint64_t, kRanks> ranks_{};
  std::array<std::uint32_t, kRanks> keys_{};
};

// What otsu and triangle choose from.
template <class Sample>
class BinCounter {
 public:
  BinCounter() { counts_.reset(Binning<Sample>::kBins); }

  void take(const TilePixels& pixels) {
    if constexpr (!Binning<Sample>::kIsFloat) {
      counts_.add_values<Sample>(pixels);
    } else if (has_range_) {
      std::vector<std::uint8_t> places(pixels.area.width());
      counts_.add<float>(pixels, [&](auto row, auto bins) {
        cpu::simd::points().find_bins(binning(), row.data(), std::ssize(row), places.data());
        for (const std::uint8_t place : places) ++bins[place];
      });
    } else {
      Moments own{};
      for_each_row<float>(pixels, [&](auto row) {
        cpu::simd::objects().widen_range(row.data(), std::ssize(row), own);
      });
      const std::scoped_lock lock(mutex_);
      cpu::join(own, range_);
    }
  }

  void end_pass() { has_range_ = true; }

  [[nodiscard]] Triple choose(const ThresholdSettings& settings) const {
    return reference::level_from_counts(counts_.totals(), binning(), settings);
  }

 private:
  [[nodiscard]] Binning<Sample> binning() const {
    if (!Binning<Sample>::kIsFloat) return {};
    return {range_.lowest(), range_.highest()};
  }

  Counts counts_;
  std::mutex mutex_;
  Moments range_{};
  bool has_range_ = false;
};

// It becomes a threshold with a fixed value, or a fixed floor.
template <class Sample>
class Threshold final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  [[nodiscard]] int passes() const override { return passes_for(step()); }

  Needs begin_pass(int pass) override {
    if (pass == 0) {
      settings_ = threshold_settings(step().arguments);
      if (settings_.floor_is_auto) noise_.emplace(kNoisePercentiles[0], kNoisePercentiles[1]);
      if (settings_.uses_histogram()) histogram_.emplace();
    }
    return {{input()}};
  }

  void take(const TilePixels& pixels) override {
    if (noise_) noise_->take(pixels);
    if (histogram_) histogram_->take(pixels);
  }

  void end_pass(int pass) override {
    if (noise_) noise_->end_pass();
    if (histogram_) histogram_->end_pass();
    if (pass + 1 < passes()) return;
    Arguments& arguments = node().step.arguments;
    if (noise_) {
      settings_.floor = noise_floor<Sample>(noise_->values());
      arguments.set("floor", settings_.floor, true);
    }
    if (histogram_) {
      const Triple values = histogram_->choose(settings_);
      arguments.set("value", values.a, true);
      report("threshold", values.b);
    }
  }

 private:
  ThresholdSettings settings_{};
  std::optional<PercentileSearch<Sample>> noise_;
  std::optional<BinCounter<Sample>> histogram_;
};

// Finds the levels of black and white for normalize or expose, which then becomes a point step.
template <class Sample>
class Normalize final : public TileReducer {
 public:
  using TileReducer::TileReducer;

  [[nodiscard]] int passes() const override { return passes_for(step()); }

  Needs begin_pass(int pass) override {
    if (pass == 0) {
      const auto [low, high] = normalization(step()).percents;
      search_ = std::make_unique<PercentileSearch<Sample>>(low, high);
    }
    return {{input()}};
  }

  void take(const TilePixels& pixels) override { search_->take(pixels); }

  void end_pass(int pass) override {
    search_->end_pass();
    if (pass + 1 < passes()) return;
    const Triple values = normalization(step()).exposure.black_and_white(search_->values());
    report("low", values.a);
    report("high", values.b);
    fix_black_and_white(node().step.arguments, values.a, values.b);
  }

 private:
  std::unique_ptr<PercentileSearch<Sample>> search_;
};

template <template <class> class Kind>
TileReducerPtr for_input_type(TilingContext& context, Slot slot) {
  return with_sample_type(context.graph[slot].step.input_shape().type,
                          [&]<class Sample>(Sample) -> TileReducerPtr {
                            return std::make_unique<Kind<Sample>>(context, slot);
                          });
}

}  // namespace

TileReducerPtr make_threshold_reducer(TilingContext& context, Slot slot) {
  return for_input_type<Threshold>(context, slot);
}

TileReducerPtr make_normalize_reducer(TilingContext& context, Slot slot) {
  return for_input_type<Normalize>(context, slot);
}

}  // namespace cytomill::slide
