#include "server/scheduler.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <thread>
#include <utility>

#include "server/task.h"
#include "server/work_queue.h"

namespace cytomill {
namespace {

// Room for a few decoded batches, so that decoders can hand one over and start the next.
constexpr std::size_t kHandOverCapacity = 64;

// Fails the task, and leaves it null, if `work` throws.
template <class Work>
void attempt(TaskPtr& task, const Work& work) {
  try {
    work();
  } catch (const std::exception&) {
    Task::fail(std::move(task), current_error());
    task = nullptr;
  }
}

// A queue with the threads that empty it. Destroying it lets them finish what is queued.
class Station {
 public:
  Station() = default;
  explicit Station(std::size_t capacity) : queue_(capacity) {}
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station() { queue_.close(); }

  void push(TaskPtr task) {
    task->enter_queue();
    queue_.push(std::move(task));
  }

  // `work` gets the tasks that were taken together, less any that were cancelled.
  void add_batch_worker(std::function<std::size_t(std::size_t)> how_many,
                        std::function<void(std::vector<TaskPtr>&)> work) {
    threads_.emplace_back([this, how_many = std::move(how_many), work = std::move(work)] {
      for (auto tasks = queue_.pop(how_many); !tasks.empty(); tasks = queue_.pop(how_many)) {
        for (TaskPtr& task : tasks) attempt(task, [&] { task->leave_queue(); });
        std::erase(tasks, nullptr);
        if (!tasks.empty()) work(tasks);
      }
    });
  }

  // Takes one task at a time through `work`, and then hands it to `next`.
  void add_worker(std::function<void(Task&)> work, std::function<void(TaskPtr)> next) {
    add_batch_worker([](std::size_t) { return 1; },
                     [work = std::move(work), next = std::move(next)](std::vector<TaskPtr>& tasks) {
                       TaskPtr& task = tasks.front();
                       attempt(task, [&] { work(*task); });
                       if (task) next(std::move(task));
                     });
  }

  [[nodiscard]] std::size_t waiting() const { return queue_.size(); }

 private:
  WorkQueue<TaskPtr> queue_;
  std::vector<std::jthread> threads_;
};

}  // namespace

// All the stages for one back end. Back ends share none, so a slow one cannot hold up another.
class Scheduler::Line {
 public:
  Line(const BackendOptions& backend, const SchedulerOptions& options)
      : backend_(*backend.backend), on_batch_(options.on_batch) {
    for (int i = 0; i < options.cpu_workers; ++i) {
      encoding_.add_worker([](Task& task) { task.encode(); }, Task::succeed);
      cpu_decoding_.add_worker([](Task& task) { task.decode_on_cpu(); },
                               [this](TaskPtr task) { running_.push(std::move(task)); });
    }
    for (int i = 0; i < backend.lanes; ++i) add_lane("lane " + std::to_string(i));
    for (int i = 0; i < backend.batch_decoders; ++i) add_decoder("decoder " + std::to_string(i));
  }

  void start(TaskPtr task) {
    const bool batched = !decoders_.empty() && !task->batch_sources().empty();
    (batched ? batch_decoding_ : cpu_decoding_).push(std::move(task));
  }

  [[nodiscard]] const Backend& backend() const { return backend_; }
  [[nodiscard]] int busy_lanes() const { return busy_lanes_; }
  [[nodiscard]] std::size_t waiting() const {
    return batch_decoding_.waiting() + cpu_decoding_.waiting() + running_.waiting() +
           encoding_.waiting();
  }

 private:
  void add_lane(const std::string& name) {
    Lane& lane = *lanes_.emplace_back(backend_.make_lane());
    const auto run = [this, &lane, name](Task& task) {
      ++busy_lanes_;
      const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> busy(
          &busy_lanes_, [](std::atomic<int>* count) { --*count; });
      task.run(lane, name);
    };
    running_.add_worker(run, [this](TaskPtr task) { encoding_.push(std::move(task)); });
  }

  void add_decoder(const std::string& name) {
    std::unique_ptr<BatchDecoder> made = backend_.make_decoder();
    if (!made) return;
    BatchDecoder& decoder = *decoders_.emplace_back(std::move(made));
    batch_decoding_.add_batch_worker(
        [&decoder](std::size_t waiting) { return decoder.batch_size(waiting); },
        [this, &decoder, name](std::vector<TaskPtr>& tasks) {
          try {
            decode_batch(decoder, name, tasks);
          } catch (const std::exception&) {
            // A bad image is declined, not thrown, so this is the decoder's own failure.
            for (TaskPtr& task : tasks) Task::fail(std::move(task), current_error());
            return;
          }
          for (TaskPtr& task : tasks) {
            Station& next = task->is_decoded() ? running_ : cpu_decoding_;
            next.push(std::move(task));
          }
        });
  }

  void decode_batch(BatchDecoder& decoder, const std::string& name, std::vector<TaskPtr>& tasks) {
    std::vector<const Source*> sources;
    std::vector<std::size_t> counts;
    for (const TaskPtr& task : tasks) {
      const std::vector<const Source*> own = task->batch_sources();
      sources.insert(sources.end(), own.begin(), own.end());
      counts.push_back(own.size());
    }
    on_batch_(sources.size());
    BatchDecoder::Batch batch = decoder.decode(sources);
    batch.time.worker = name;
    std::span<ResidentPtr> images = batch.images;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      tasks[i]->accept_batch(images.first(counts[i]), decoder.name(), batch.time);
      images = images.subspan(counts[i]);
    }
  }

  Backend& backend_;
  std::function<void(std::size_t)> on_batch_;
  std::vector<std::unique_ptr<BatchDecoder>> decoders_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::atomic<int> busy_lanes_ = 0;
  // Destroyed from the bottom up, so each station drains into ones that are still working.
  Station encoding_{kHandOverCapacity};
  Station running_{kHandOverCapacity};
  Station cpu_decoding_;
  Station batch_decoding_;
};

Scheduler::Scheduler(const SchedulerOptions& options)
    : admission_(options.max_queue, options.max_queue_bytes) {
  for (const BackendOptions& backend : options.backends) {
    lines_.push_back(std::make_unique<Line>(backend, options));
  }
}

Scheduler::~Scheduler() = default;

void Scheduler::submit(Job job, JobDone done) {
  Line& line = line_of(*job.backend);
  std::uint64_t bytes = job.plan.peak_bytes;
  for (const JobInput& input : job.inputs) bytes += input.source.bytes.size();
  for (const Output& output : job.plan.outputs) bytes += job.plan.shapes[output.slot].bytes();
  Admission::Ticket ticket = admission_.admit(bytes);
  line.start(std::make_unique<Task>(std::move(job), std::move(ticket), std::move(done)));
}

std::size_t Scheduler::queue_depth() const {
  std::size_t depth = 0;
  for (const auto& line : lines_) depth += line->waiting();
  return depth;
}

int Scheduler::busy_lanes(const Backend& backend) const {
  return line_of(backend).busy_lanes();
}

Scheduler::Line& Scheduler::line_of(const Backend& backend) const {
  const auto line =
      std::ranges::find_if(lines_, [&](const auto& each) { return &each->backend() == &backend; });
  if (line == lines_.end()) throw Error(ErrorCode::kInternal, "the back end has no lanes");
  return **line;
}

}  // namespace cytomill
