#pragma once

// Moves jobs through the stages, each of which has its own threads and queue:
//
//   admission -+-> batch decoders -+-----------------+-> lanes -> encoders -> done
//              |                   v (declined)      |
//              +-----------------> CPU decoders -----+
//
// The queues before the lanes and encoders are short, and a full one holds up the stage before it.
// So a backlog waits where it is smallest: still compressed.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "server/admission.h"
#include "server/job.h"

namespace cytomill {

struct BackendOptions {
  Backend* backend = nullptr;  // Must outlive the scheduler.
  int lanes = 1;
  int batch_decoders = 1;  // If it has any.
};

struct SchedulerOptions {
  std::vector<BackendOptions> backends;
  int cpu_workers = 1;  // In each pool that decodes or encodes.
  std::size_t max_queue = 1;
  std::uint64_t max_queue_bytes = 0;
  // Told the number of images in each batch that a back end is given to decode.
  std::function<void(std::size_t)> on_batch = [](std::size_t) {};
};

class Scheduler {
 public:
  explicit Scheduler(const SchedulerOptions& options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  // Finishes every job that was accepted. Nothing may be submitted meanwhile.
  ~Scheduler();

  // Thread-safe, and never waits. It either throws, or calls `done` later.
  void submit(Job job, JobDone done);

  // The jobs that are waiting for a stage.
  [[nodiscard]] std::size_t queue_depth() const;
  [[nodiscard]] int busy_lanes(const Backend& backend) const;

 private:
  class Line;

  [[nodiscard]] Line& line_of(const Backend& backend) const;

  Admission admission_;
  std::vector<std::unique_ptr<Line>> lines_;
};

}  // namespace cytomill
