#pragma once

// How long work learns that its result is no longer wanted. Whoever starts the work gives its
// thread a check, which throws. The loops that do the work report their progress, and that runs the
// check often enough, without their having to pass it along.

#include <algorithm>
#include <cstdint>
#include <functional>

namespace cytomill {

// Throws if the work is no longer wanted. It must be thread-safe, and once it has thrown, it must
// always throw.
using CancellationCheck = std::function<void()>;

// Gives this thread a check, for as long as the scope lasts. Null is for work that cannot be
// cancelled.
class CancellationScope {
 public:
  explicit CancellationScope(const CancellationCheck* check);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

  // This thread's check, to hand to the threads that help it.
  static const CancellationCheck* current();

 private:
  const CancellationCheck* outer_;
};

// Runs this thread's check now.
void check_cancellation();

// Runs this thread's check once enough work has gone by. A unit is about what a simple step does to
// one pixel. This is cheap enough to call for each row, run or item of a queue.
inline void cancellation_point(std::int64_t work = 1) {
  constexpr std::int64_t kWorkBetweenChecks = 1 << 15;
  static constinit thread_local std::int64_t unchecked = 0;
  unchecked += work;
  if (unchecked < kWorkBetweenChecks) [[likely]]
    return;
  unchecked = 0;
  check_cancellation();
}

// Sorts like std::ranges::sort, but can be cancelled. Use it where there may be an item for each
// pixel.
template <class Items, class Less>
void cancellable_sort(Items& items, const Less& is_less) {
  constexpr std::size_t kSortedAtOnce = 1 << 18;
  if (items.size() <= kSortedAtOnce) {
    std::ranges::sort(items, is_less);
    return;
  }
  std::ranges::sort(items, [&](const auto& a, const auto& b) {
    cancellation_point();
    return is_less(a, b);
  });
}

}  // namespace cytomill
