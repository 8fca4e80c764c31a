#include "server/scheduling/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "server/scheduling/device_scheduler.h"
#include "server/scheduling/task.h"

namespace cytomill {

Scheduler::Scheduler(const SchedulerOptions& options)
    : admission_(options.max_queue, options.max_queue_bytes) {
  for (const BackendOptions& each : options.backends) {
    const auto namesakes = std::ranges::count_if(options.backends, [&](const auto& other) {
      return other.backend->name() == each.backend->name();
    });
    const std::string place =
        namesakes > 1 ? fmt::format("device {} ", each.backend->devices().at(0).index) : "";
    devices_.push_back(std::make_unique<DeviceScheduler>(each, options, place));
  }
}

Scheduler::~Scheduler() = default;

void Scheduler::submit(Job job, JobDone done) {
  if (device_lost_) throw device_lost_error();
  DeviceScheduler& device = least_busy_device(job.backend->name());
  job.backend = &device.backend();
  Admission::Ticket ticket =
      admission_.admit(job.client, job.message_bytes + job.memory.host_bytes);
  const ClientId client = job.client;
  const double deadline_ms = job.deadline_ms;
  auto task =
      std::make_unique<Task>(std::move(job), std::move(ticket), device_lost_,
                             [this, &device, client, done = std::move(done)](JobOutcome outcome) {
                               const auto* error = std::get_if<Error>(&outcome);
                               if (error != nullptr && error->code() == ErrorCode::kDeviceLost)
                                 device_lost_ = true;
                               device.shedder().leave(client, now_ms(), error == nullptr);
                               done(std::move(outcome));
                             });
  device.shedder().enter(client, now_ms(), deadline_ms);
  device.start(std::move(task));
}

std::size_t Scheduler::queue_depth() const {
  std::size_t depth = 0;
  for (const auto& device : devices_) depth += device->waiting();
  return depth;
}

int Scheduler::busy_lanes(std::string_view backend) const {
  int busy = 0;
  for (const auto& device : devices_) {
    if (device->backend().name() == backend) busy += device->busy_lanes();
  }
  return busy;
}

bool Scheduler::has_one_device(std::string_view backend) const {
  return std::ranges::count(devices_, backend,
                            [](const auto& device) { return device->backend().name(); }) == 1;
}

DeviceScheduler& Scheduler::least_busy_device(std::string_view backend) const {
  DeviceScheduler* shortest = nullptr;
  for (const auto& device : devices_) {
    if (device->backend().name() != backend) continue;
    if (shortest == nullptr || device->shedder().size() < shortest->shedder().size()) {
      shortest = device.get();
    }
  }
  if (shortest == nullptr) throw Error(ErrorCode::kInternal, "the back end has no lanes");
  return *shortest;
}

}  // namespace cytomill
