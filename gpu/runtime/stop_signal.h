#pragma once

// A kernel that works in rounds may run for many seconds, while the thread that launched it sleeps.
// So another thread watches for its request's cancellation, and raises a flag that the kernel
// polls.

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <thread>

#include "core/base/cancellation.h"
#include "gpu/runtime/cuda_handles.h"

namespace cytomill::gpu {

// The flag: one word of host memory, which kernels read across the bus.
class StopFlag {
 public:
  StopFlag();

  [[nodiscard]] const std::uint32_t* address() const { return word_.get(); }
  [[nodiscard]] bool is_raised() const;
  void set(bool is_raised) const;

 private:
  Pinned<std::uint32_t> word_;
};

// The thread that watches requests and raises their flags. Thread-safe.
class StopWatcher {
 public:
  StopWatcher();

  // Raises the flag as soon as the check throws, until forget() is called. Both must live until
  // then.
  void watch(const StopFlag& flag, const CancellationCheck& check);
  void forget(const StopFlag& flag);

 private:
  void keep_watching(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any never_notified_;
  std::map<const StopFlag*, const CancellationCheck*> watched_;
  std::jthread thread_;
};

}  // namespace cytomill::gpu
