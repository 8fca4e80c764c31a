#include "gpu/runtime/stop_signal.h"

#include <atomic>
#include <chrono>
#include <exception>

namespace cytomill::gpu {

StopFlag::StopFlag() : word_(make_pinned<std::uint32_t>(1)) {
  set(false);
}

bool StopFlag::is_raised() const {
  return std::atomic_ref(*word_) != 0;
}

void StopFlag::set(bool is_raised) const {
  std::atomic_ref(*word_).store(is_raised ? 1 : 0);
}

StopWatcher::StopWatcher()
    : thread_([this](const std::stop_token& stop) { keep_watching(stop); }) {}

void StopWatcher::watch(const StopFlag& flag, const CancellationCheck& check) {
  const std::scoped_lock lock(mutex_);
  watched_[&flag] = &check;
}

void StopWatcher::forget(const StopFlag& flag) {
  const std::scoped_lock lock(mutex_);
  watched_.erase(&flag);
}

void StopWatcher::keep_watching(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPause(20);
  std::unique_lock lock(mutex_);
  while (!never_notified_.wait_for(lock, stop, kPause, [&] { return stop.stop_requested(); })) {
    for (const auto& [flag, check] : watched_) {
      try {
        (*check)();
      } catch (const std::exception&) {
        flag->set(true);
      }
    }
  }
}

}  // namespace cytomill::gpu
