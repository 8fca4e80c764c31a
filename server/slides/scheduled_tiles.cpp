#include "server/slides/scheduled_tiles.h"

#include <chrono>
#include <future>
#include <memory>
#include <utility>

#include "core/base/refuse.h"
#include "server/scheduling/memory_estimate.h"

namespace cytomill {
namespace {

// The longest wait between two checks for cancellation.
constexpr std::chrono::milliseconds kPause(50);

}  // namespace

// Tries something that needs room in admission, until it is not refused as busy. It gives up after
// a minute, because slides that each hold what the other lacks would otherwise wait for ever.
template <class Attempt>
auto ScheduledTileExecutor::when_there_is_room(std::size_t requests, std::uint64_t bytes,
                                               const Attempt& attempt) {
  constexpr double kPatienceMs = 60'000;
  for (const double end_ms = now_ms() + kPatienceMs;;) {
    check();
    try {
      return attempt();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kOverloaded || now_ms() > end_ms) throw;
    }
    scheduler_.admission().wait_for_room(requests, bytes, kPause);
  }
}

Execution ScheduledTileExecutor::run(Plan plan, std::span<Input> inputs) {
  while (!lanes_.try_acquire_for(kPause)) check();
  const std::unique_ptr<std::counting_semaphore<>, void (*)(std::counting_semaphore<>*)> lane(
      &lanes_, [](std::counting_semaphore<>* lanes) { lanes->release(); });
  const Job job = make_job(std::move(plan), inputs);
  // A tile may also find the server full once its objects are counted.
  JobResult result = when_there_is_room(1, job.memory.host_bytes, [&] {
    const auto outcome = std::make_shared<std::promise<JobOutcome>>();
    scheduler_.submit(job, [outcome](JobOutcome done) { outcome->set_value(std::move(done)); });
    JobOutcome done = outcome->get_future().get();
    if (const auto* error = std::get_if<Error>(&done)) throw Error(*error);
    return std::get<JobResult>(std::move(done));
  });
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (result.inputs[i].decoder != decoder_name(Format::kRaw))
      inputs[i].decoder = result.inputs[i].decoder;
  }
  // What the CPU reads is timed by the slide.
  std::erase_if(result.stages, [](const StageTime& stage) {
    return stage.name == "decode" && stage.worker.empty();
  });
  return {std::move(result.pixels), std::move(result.values), std::move(result.warnings),
          std::move(result.stages)};
}

Job ScheduledTileExecutor::make_job(Plan plan, std::span<const Input> inputs) {
  Job job{.backend = &backend_,
          .inputs = {},
          .plan = std::make_shared<const Plan>(std::move(plan)),
          .formats = {},
          .returns_pixels = true,
          .client = call_.client,
          .cancelled = &call_.cancelled};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<JpegTiles>& tiles = inputs[i].jpeg_tiles;
    job.inputs.push_back(
        {"",
         {.shape = job.plan->shapes[i], .bytes = {}, .jpeg_tiles = tiles ? &*tiles : nullptr},
         inputs[i].read});
  }
  job.memory = estimate_memory(job);
  {
    // The job would otherwise wait for its own slide to give memory up.
    const std::scoped_lock lock(account_mutex_);
    const std::uint64_t needed = account_.bytes() + job.memory.host_bytes;
    if (needed > scheduler_.admission().bytes_for_new_requests()) {
      refuse(Limit::kQueueBytes,
             "the slide needs {} bytes of memory, and an eighth to spare; the limit is {} "
             "(--max-queue-bytes), so try a smaller --tile",
             needed, config_.max_queue_bytes);
    }
  }
  return job;
}

void ScheduledTileExecutor::check() {
  if (now_ms() >= call_.deadline_ms) throw expired_error();
  if (call_.cancelled) throw cancelled_error();
}

void ScheduledTileExecutor::reserve(std::uint64_t bytes) {
  when_there_is_room(0, bytes, [&] {
    const std::scoped_lock lock(account_mutex_);
    account_.grow_to(account_.bytes() + bytes);
  });
}

}  // namespace cytomill
