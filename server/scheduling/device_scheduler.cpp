#include "server/scheduling/device_scheduler.h"

#include <utility>

namespace cytomill {

DeviceScheduler::DeviceScheduler(const BackendOptions& backend, const SchedulerOptions& options,
                                 const std::string& place)
    : backend_(*backend.backend), on_batch_(options.on_batch), shedder_(backend.lanes) {
  for (int i = 0; i < options.cpu_workers; ++i) {
    encoding_.add_worker(&Task::encode, Task::succeed);
    cpu_decoding_.add_worker(&Task::decode_on_cpu,
                             [this](TaskPtr task) { running_.push(std::move(task)); });
  }
  for (int i = 0; i < backend.lanes; ++i) add_lane(place + "lane " + std::to_string(i));
  for (int i = 0; i < backend.batch_decoders; ++i) {
    add_decoder(place + "decoder " + std::to_string(i));
  }
}

void DeviceScheduler::start(TaskPtr task) {
  const bool batched = !decoders_.empty() && !task->batch_sources().empty();
  (batched ? batch_decoding_ : cpu_decoding_).push(std::move(task));
}

std::size_t DeviceScheduler::waiting() const {
  return batch_decoding_.waiting() + cpu_decoding_.waiting() + running_.waiting() +
         encoding_.waiting();
}

void DeviceScheduler::add_lane(const std::string& name) {
  Lane& lane = *lanes_.emplace_back(backend_.make_lane());
  running_.add_worker([this, &lane, name](Task& task) { run(task, lane, name); },
                      [this](TaskPtr task) { encoding_.push(std::move(task)); });
}

// Estimates leave out the objects, so memory can still run out, and it does so for whichever
// request asks next. A request therefore fails for lack of memory only if it does not fit when it
// runs alone, with the shelf cleared.
void DeviceScheduler::run(Task& task, Lane& lane, const std::string& name) {
  ++busy_lanes_;
  const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> busy(
      &busy_lanes_, [](std::atomic<int>* count) { --*count; });
  try {
    const MemoryGate::Share with_others(memory_, task.device_bytes());
    task.run(lane, name);
    return;
  } catch (const std::exception&) {
    if (current_error().code() != ErrorCode::kOutOfMemory) throw;
  }
  task.check_wanted();
  task.decode_on_cpu();
  const MemoryGate::Share alone(memory_, MemoryGate::kEverything);
  if (Shelf* shelf = backend_.shelf()) shelf->clear();
  task.run(lane, name);
}

void DeviceScheduler::add_decoder(const std::string& name) {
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
          if (const Error error = current_error(); error.code() != ErrorCode::kOutOfMemory) {
            for (TaskPtr& task : tasks) Task::fail(std::move(task), error);
            return;
          }
        }
        for (TaskPtr& task : tasks) {
          WorkerPool& next = task->is_decoded() ? running_ : cpu_decoding_;
          next.push(std::move(task));
        }
      });
}

void DeviceScheduler::decode_batch(BatchDecoder& decoder, const std::string& name,
                                   std::vector<TaskPtr>& tasks) {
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
  std::span<BackendValuePtr> images = batch.images;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    tasks[i]->accept_batch(images.first(counts[i]), decoder.name(), batch.time);
    images = images.subspan(counts[i]);
  }
}

}  // namespace cytomill
