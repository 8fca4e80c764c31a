#include "slide/tiling/tile_workers.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>
#include <thread>

#include "core/base/cancellation.h"

namespace cytomill::slide {

void TileWorkers::for_each(int count, const std::function<void(int)>& work) {
  std::atomic<int> next = 0;
  std::mutex mutex;
  std::optional<Error> failure;
  const auto take_work = [&, check = CancellationScope::current()] {
    const CancellationScope scope(check);
    try {
      for (int i = next++; i < count; i = next++) {
        executor_.check();
        work(i);
      }
    } catch (const std::exception&) {
      next = count;
      const std::scoped_lock lock(mutex);
      if (!failure) failure = current_error();
    }
  };
  {
    std::vector<std::jthread> others;
    for (int i = 1; i < std::min(threads_, count); ++i) others.emplace_back(take_work);
    take_work();
  }
  if (failure) throw Error(*failure);
}

void TileWorkers::run_pass(int count, const std::function<void(int)>& work) {
  constexpr double kReportEveryMs = 100;
  ++pass_;
  report(0, count);
  std::mutex mutex;
  int done = 0;
  for_each(count, [&](int i) {
    work(i);
    const std::scoped_lock lock(mutex);
    if (++done == count || now_ms() - reported_ms_ >= kReportEveryMs) report(done, count);
  });
}

void TileWorkers::add_passes(int count) {
  if (pass_ > earlier_passes_) earlier_fraction_ = fraction_after(pass_);
  earlier_passes_ = pass_;
  passes_ += count;
}

double TileWorkers::fraction_after(double passes) const {
  return std::lerp(earlier_fraction_, 1.0,
                   (passes - earlier_passes_) / (passes_ - earlier_passes_));
}

void TileWorkers::report(int done, int count) {
  reported_ms_ = now_ms();
  sink_.progress({pass_, passes_, fraction_after(pass_ - 1 + 1.0 * done / std::max(count, 1))});
}

void TileWorkers::note_decoder(std::size_t input, std::string_view name) {
  const std::scoped_lock lock(records_mutex_);
  decoders_[input] = name;
}

void TileWorkers::add_times(std::span<const StageTime> stages) {
  const std::scoped_lock lock(records_mutex_);
  for (const StageTime& stage : stages) {
    const auto sum = std::ranges::find(stages_, stage.name, &StageTime::name);
    if (sum == stages_.end()) {
      stages_.push_back({stage.name, stage.start_ms, stage.ms});
    } else {
      sum->ms += stage.ms;
    }
  }
}

}  // namespace cytomill::slide
