#include "server/open_calls.h"

#include <utility>

namespace cytomill {

bool OpenCalls::add(std::shared_ptr<OpenCall> call) {
  const std::scoped_lock lock(mutex_);
  if (draining_) return false;
  const OpenCall* key = call.get();
  calls_.emplace(key, std::move(call));
  return true;
}

void OpenCalls::remove(const OpenCall* call) {
  std::shared_ptr<OpenCall> destroyed_after_unlocking;
  const std::scoped_lock lock(mutex_);
  destroyed_after_unlocking = std::move(calls_.extract(call).mapped());
  if (calls_.empty()) emptied_.notify_all();
}

bool OpenCalls::drain(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  draining_ = true;
  auto open = calls_;
  lock.unlock();
  for (const auto& entry : open) entry.second->wind_down();
  open.clear();
  lock.lock();
  return emptied_.wait_until(lock, deadline, [&] { return calls_.empty(); });
}

}  // namespace cytomill
