#include "server/rpc/open_calls.h"

namespace cytomill {

void OpenCalls::add(const std::shared_ptr<OpenCall>& call) {
  const std::scoped_lock lock(mutex_);
  if (draining_) throw Error(ErrorCode::kShuttingDown, "the server is shutting down");
  calls_.emplace(call.get(), call);
}

void OpenCalls::remove(const OpenCall* call) {
  const std::scoped_lock lock(mutex_);
  calls_.erase(call);
  if (calls_.empty()) emptied_.notify_all();
}

void OpenCalls::cancel_unread_since(double time_ms) {
  for_each([&](OpenCall& call) { call.cancel_if_unread_since(time_ms); });
}

bool OpenCalls::drain(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  draining_ = true;
  lock.unlock();
  for_each(&OpenCall::wind_down);
  lock.lock();
  return emptied_.wait_until(lock, deadline, [&] { return calls_.empty(); });
}

// Without the lock, because a call that ends meanwhile removes itself.
void OpenCalls::for_each(const std::function<void(OpenCall&)>& visit) {
  std::unique_lock lock(mutex_);
  const auto open = calls_;
  lock.unlock();
  for (const auto& entry : open) {
    if (const std::shared_ptr<OpenCall> call = entry.second.lock()) visit(*call);
  }
}

}  // namespace cytomill
