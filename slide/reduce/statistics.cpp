// The reducers that add up tiles' histograms and sums: threshold, normalize, expose, stats and
// focus.

#include "pipeline/steps/statistics.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "pipeline/steps/threshold.h"
#include "pipeline/steps/tone.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {
namespace {

class Summing : public TileReducer {
 public:
  using TileReducer::TileReducer;

  void take(TileJob& job) final {
    const std::scoped_lock lock(mutex_);
    for (auto& [slot, total] : counts_) {
      std::ranges::transform(total, job.partial<Counts>(slot), total.begin(), std::plus());
    }
    for (auto& [slot, total] : moments_) join(job.partial<Moments>(slot), total);
    samples_ += job.area.pixels() * step().input_shape().channels;
  }

 protected:
  // These two ask for a total over all tiles, which is complete at the end of the pass.
  const std::vector<std::uint64_t>& count(const SampleBins& bins) {
    wanted_.push_back(partial("count_bins", {own_part(input())}, {.bins = bins}));
    return counts_[wanted_.back()] =
               std::vector<std::uint64_t>(bins.count(step().input_shape().type));
  }
  const Moments& sum(Slot image) {
    wanted_.push_back(partial("sum_samples", {own_part(image)}));
    return moments_[wanted_.back()];
  }
  void forget_totals() {
    wanted_.clear();
    counts_.clear();
    moments_.clear();
    samples_ = 0;
  }

  std::int64_t samples_ = 0;

 private:
  std::mutex mutex_;
  std::map<Slot, std::vector<std::uint64_t>> counts_;
  std::map<Slot, Moments> moments_;
};

// For the steps that choose levels from the histogram, and then become point steps.
class Levels : public Summing {
 public:
  using Summing::Summing;

  // Floats take a pass to find the bins, and another to fill them.
  [[nodiscard]] int passes() const final { return type() == Type::kF32 ? 2 : 1; }

 protected:
  [[nodiscard]] Type type() const { return step().input_shape().type; }

  void count_for_percentiles() { ranked_ = &count(search_ ? search_->bins() : SampleBins{}); }

  // The values at two percentiles, which are right after the last pass.
  Triple find_percentiles(double low, double high) {
    const auto lower = Percentiles::place_of(low, samples_);
    const auto upper = Percentiles::place_of(high, samples_);
    if (!search_) {
      RankSearch::Ranks ranks{};
      std::ranges::copy(std::array{lower.below, lower.above, upper.below, upper.above},
                        ranks.begin());
      search_.emplace(type(), ranks);
    }
    search_->narrow<std::uint64_t>(*ranked_);
    return search_->levels(Percentiles(low, high, samples_));
  }

 private:
  std::optional<RankSearch> search_;
  const std::vector<std::uint64_t>* ranked_ = nullptr;
};

class Threshold final : public Levels {
 public:
  using Levels::Levels;

  void begin_pass(int pass) override {
    settings_ = threshold_settings(step().arguments);
    if (settings_.floor_is_auto) count_for_percentiles();
    if (!settings_.uses_histogram()) return;
    if (pass + 1 < passes()) {
      range_ = &sum(input());
    } else {
      histogram_ = &count({SampleBins::Floats::kByLevel, levels_});
    }
  }

  void end_pass(int pass) override {
    const Triple noise = settings_.floor_is_auto
                             ? find_percentiles(kNoisePercentiles[0], kNoisePercentiles[1])
                             : Triple{};
    if (pass + 1 == passes()) {
      fix_arguments(noise);
    } else if (range_ != nullptr) {
      levels_ = {range_->lowest(), range_->highest()};
    }
    forget_totals();
  }

 private:
  void fix_arguments(const Triple& noise) {
    Arguments& arguments = node().step.arguments;
    if (settings_.floor_is_auto) {
      settings_.floor = with_sample_type(
          type(), [&]<class Sample>(Sample) { return noise_floor<Sample>(noise); });
      arguments.set("floor", settings_.floor, true);
    }
    if (histogram_ == nullptr) return;
    const Triple values = threshold_from_counts(*histogram_, type(), levels_, settings_);
    arguments.set("value", values.a, true);
    report("threshold", values.b);
  }

  ThresholdSettings settings_{};
  const Moments* range_ = nullptr;
  Binning<float> levels_;
  const std::vector<std::uint64_t>* histogram_ = nullptr;
};

class Normalize final : public Levels {
 public:
  using Levels::Levels;

  void begin_pass(int) override { count_for_percentiles(); }

  void end_pass(int pass) override {
    const Normalization plan = normalization(step());
    const Triple found = find_percentiles(plan.percents[0], plan.percents[1]);
    forget_totals();
    if (pass + 1 < passes()) return;
    const Triple values = plan.exposure.black_and_white(found);
    report("low", values.a);
    report("high", values.b);
    fix_black_and_white(node().step.arguments, values.a, values.b);
  }
};

class Statistics final : public Summing {
 public:
  using Summing::Summing;

  void begin_pass(int) override {
    if (!measures_sharpness(step())) {
      sums_ = {&sum(input())};
      return;
    }
    for (const char* slope : {"laplacian neighbors=4 signed=true", "sobel axis=x", "sobel axis=y"})
      sums_.push_back(&sum(derive(slope, input())));
  }

  void end_pass(int) override {
    Totals totals{};
    for (std::size_t i = 0; i < sums_.size(); ++i) join(*sums_[i], totals[i == 0 ? 0 : 1]);
    node().table = statistics_table(step(), totals, samples_);
    for (const Column& column : node().table.columns) {
      report(column.name, std::get<std::vector<double>>(column.cells).front());
    }
  }

 private:
  std::vector<const Moments*> sums_;
};

}  // namespace

const ReducerFactory make_threshold_reducer = construct<Threshold>;
const ReducerFactory make_normalize_reducer = construct<Normalize>;
const ReducerFactory make_statistics_reducer = construct<Statistics>;

}  // namespace cytomill::slide
