#include "server/scheduling/worker_pool.h"

#include <utility>

namespace cytomill {

void attempt(TaskPtr& task, const std::function<void(Task&)>& work) {
  try {
    work(*task);
  } catch (const std::exception&) {
    Task::fail(std::exchange(task, nullptr), current_error());
  }
}

void WorkerPool::push(TaskPtr task) {
  task->enter_queue();
  const ClientId client = task->client();
  queue_.push(client, std::move(task));
}

void WorkerPool::add_batch_worker(std::function<std::size_t(std::size_t)> how_many,
                                  std::function<void(std::vector<TaskPtr>&)> work) {
  threads_.emplace_back([this, how_many = std::move(how_many), work = std::move(work)] {
    for (auto tasks = queue_.pop(how_many); !tasks.empty(); tasks = queue_.pop(how_many)) {
      for (TaskPtr& task : tasks) attempt(task, &Task::leave_queue);
      std::erase(tasks, nullptr);
      if (!tasks.empty()) work(tasks);
    }
  });
}

void WorkerPool::add_worker(std::function<void(Task&)> work, std::function<void(TaskPtr)> next) {
  add_batch_worker([](std::size_t) { return 1; },
                   [work = std::move(work), next = std::move(next)](std::vector<TaskPtr>& tasks) {
                     TaskPtr& task = tasks.front();
                     attempt(task, work);
                     if (task) next(std::move(task));
                   });
}

}  // namespace cytomill
