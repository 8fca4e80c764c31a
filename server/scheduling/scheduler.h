#pragma once

// Moves jobs through the stages, each of which has its own threads and queue:
//
//   admission -+-> batch decoders -+-----------------+-> lanes -> encoders -> done
//              |                   v (declined)      |
//              +-----------------> CPU decoders -----+
//
// The queues before the lanes and encoders are short, and a full one holds up the stage before it.
// So a backlog waits where it is smallest: still compressed. In every queue, clients take turns.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "server/scheduling/admission.h"
#include "server/scheduling/job.h"

namespace cytomill {

struct BackendOptions {
  Backend* backend = nullptr;  // Must outlive the scheduler.
  int lanes = 1;
  int batch_decoders = 1;  // How many to start, if the back end has batch decoders.
};

struct SchedulerOptions {
  // Back ends with one name are devices of one kind, and a job for any of them may go to any other.
  std::vector<BackendOptions> backends;
  int cpu_workers = 1;  // The threads in each pool that decodes or encodes.
  std::size_t max_queue = 1;
  std::uint64_t max_queue_bytes = 0;
  // Told the number of images in each batch that a back end is given to decode.
  std::function<void(std::size_t)> on_batch = [](std::size_t) {};
};

class DeviceScheduler;

class Scheduler {
 public:
  explicit Scheduler(const SchedulerOptions& options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  // Finishes every job that was accepted. Nothing may be submitted meanwhile.
  ~Scheduler();

  // Accepts a job. It is thread-safe and never waits: it either throws, or calls `done` later. Once
  // a job has failed with kDeviceLost, so does every other, before its next stage.
  void submit(Job job, JobDone done);

  // The jobs that are waiting for a stage.
  [[nodiscard]] std::size_t queue_depth() const;
  [[nodiscard]] int busy_lanes(std::string_view backend) const;
  [[nodiscard]] bool has_one_device(std::string_view backend) const;
  [[nodiscard]] const Admission& admission() const { return admission_; }
  Admission& admission() { return admission_; }

 private:
  [[nodiscard]] DeviceScheduler& least_busy_device(std::string_view backend) const;

  Admission admission_;
  std::atomic<bool> device_lost_ = false;
  std::vector<std::unique_ptr<DeviceScheduler>> devices_;
};

}  // namespace cytomill
