#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/memory_gate.h"
#include "server/scheduling/deadline_shedder.h"
#include "server/scheduling/scheduler.h"
#include "server/scheduling/worker_pool.h"

namespace cytomill {

// The queues and threads that take requests through decoding, a lane and encoding, for one back end
// on one device. Devices share no threads, so a slow one cannot hold up another.
class DeviceScheduler {
 public:
  // `place` is put before the names of its lanes and decoders.
  DeviceScheduler(const BackendOptions& backend, const SchedulerOptions& options,
                  const std::string& place);

  void start(TaskPtr task);

  [[nodiscard]] Backend& backend() const { return backend_; }
  DeadlineShedder& shedder() { return shedder_; }
  [[nodiscard]] int busy_lanes() const { return busy_lanes_; }
  [[nodiscard]] std::size_t waiting() const;

 private:
  // Room for a few decoded batches, so that decoders can hand one over and start the next.
  static constexpr std::size_t kHandOverCapacity = 64;

  void add_lane(const std::string& name);
  void run(Task& task, Lane& lane, const std::string& name);
  void add_decoder(const std::string& name);
  void decode_batch(BatchDecoder& decoder, const std::string& name, std::vector<TaskPtr>& tasks);

  Backend& backend_;
  std::function<void(std::size_t)> on_batch_;
  DeadlineShedder shedder_;
  std::vector<std::unique_ptr<BatchDecoder>> decoders_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::atomic<int> busy_lanes_ = 0;
  // For a back end that works in host memory, admission sets the limit instead.
  MemoryGate memory_{backend_.memory_model().device_bytes};
  // These are destroyed from the bottom up, so each pool drains into ones that are still working.
  WorkerPool encoding_{kHandOverCapacity};
  WorkerPool running_{kHandOverCapacity};
  WorkerPool cpu_decoding_;
  WorkerPool batch_decoding_;
};

}  // namespace cytomill
