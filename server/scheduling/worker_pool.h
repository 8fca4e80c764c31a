#pragma once

#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

#include "server/scheduling/fair_queue.h"
#include "server/scheduling/task.h"

namespace cytomill {

// A fair queue of tasks, with the threads that work on them. Destroying it lets them finish what is
// queued.
class WorkerPool {
 public:
  WorkerPool() = default;
  explicit WorkerPool(std::size_t capacity) : queue_(capacity) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() { queue_.close(); }

  void push(TaskPtr task);

  // Adds a thread that takes several tasks at once. `work` gets those, less any that are no longer
  // wanted.
  void add_batch_worker(std::function<std::size_t(std::size_t waiting)> how_many,
                        std::function<void(std::vector<TaskPtr>&)> work);

  // Adds a thread that takes one task at a time through `work`, and then hands it to `next`.
  void add_worker(std::function<void(Task&)> work, std::function<void(TaskPtr)> next);

  [[nodiscard]] std::size_t waiting() const { return queue_.size(); }

 private:
  FairQueue<TaskPtr> queue_;
  std::vector<std::jthread> threads_;
};

// Fails the task, and leaves it null, if `work` throws.
void attempt(TaskPtr& task, const std::function<void(Task&)>& work);

}  // namespace cytomill
