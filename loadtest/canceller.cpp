#include "loadtest/canceller.h"

#include <chrono>

#include "core/base/clock.h"

namespace cytomill::loadtest {

Canceller::Canceller(double share)
    : share_(share), thread_([this](const std::stop_token& ending) { cancel_when_due(ending); }) {}

std::stop_token Canceller::next_token() {
  const std::scoped_lock lock(mutex_);
  owed_ += share_;
  if (owed_ < 1) return {};
  owed_ -= 1;
  const double delay_ms = latency_ms_ * std::uniform_real_distribution()(random_);
  changed_.notify_one();
  return due_.emplace(now_ms() + delay_ms, std::stop_source())->second.get_token();
}

void Canceller::note_latency(double ms) {
  const std::scoped_lock lock(mutex_);
  latency_ms_ = ms;
}

void Canceller::cancel_when_due(const std::stop_token& ending) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, ending, [&] { return !due_.empty(); }) && !ending.stop_requested()) {
    const auto first = due_.begin();
    if (const double left_ms = first->first - now_ms(); left_ms > 0) {
      changed_.wait_for(lock, ending, std::chrono::duration<double, std::milli>(left_ms),
                        [&] { return due_.begin() != first; });
      continue;
    }
    const auto entry = due_.extract(first);
    lock.unlock();
    entry.mapped().request_stop();
    lock.lock();
  }
}

}  // namespace cytomill::loadtest
