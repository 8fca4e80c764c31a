#include "cpu/runtime/workspace.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace cytomill::cpu {

struct Workspace::Threads {
  explicit Threads(int count) : arena(std::min(count, tbb::info::default_concurrency())) {}
  tbb::task_arena arena;
};

Workspace::Workspace(const CpuOptions& options)
    : thread_count_(options.threads > 0 ? options.threads : tbb::info::default_concurrency()),
      least_band_pixels_(std::max<std::int64_t>(options.least_band_pixels, 1)),
      threads_(std::make_unique<Threads>(thread_count_)),
      pool_(options.kept_bytes),
      convolver_(options.instruction_set) {}

Workspace::~Workspace() = default;

std::vector<Band> Workspace::bands(int length, std::int64_t pixels, int halo) const {
  const std::int64_t share = std::max(thread_count_ / std::max(claims_.load(), 1), 1);
  // Where their overlap costs little, spare bands keep a slow thread from holding up the rest.
  const std::int64_t wanted = share > 1 && length >= 128 * share * halo ? 4 * share : share;
  const std::int64_t most =
      std::min<std::int64_t>(pixels / least_band_pixels_, length / std::max(2 * halo, 1));
  const std::int64_t count = std::clamp<std::int64_t>(most, 1, wanted);
  const auto start = [&](std::int64_t index) { return static_cast<int>(length * index / count); };
  std::vector<Band> result;
  result.reserve(count);
  for (int i = 0; i < count; ++i) result.push_back({i, start(i), start(i + 1)});
  return result;
}

void Workspace::for_each(std::span<const Band> bands, const BandWork& work) {
  check_cancellation();
  if (bands.size() == 1) {
    work(bands.front());
    return;
  }
  const CancellationCheck* check = CancellationScope::current();
  threads_->arena.execute([&] {
    // Isolated, so that a lane that waits for its own bands takes up no other request's.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(
          std::size_t{0}, bands.size(),
          [&](std::size_t i) {
            const CancellationScope of_the_lane(check);
            work(bands[i]);
          },
          tbb::simple_partitioner());
    });
  });
}

}  // namespace cytomill::cpu
