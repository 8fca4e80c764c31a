#pragma once

#include <atomic>
#include <mutex>
#include <semaphore>

#include "server/config.h"
#include "server/rpc/call_state.h"
#include "server/scheduling/scheduler.h"
#include "slide/tile_executor.h"

namespace cytomill {

// Runs a slide's tiles as jobs of one client, which takes its turns like any other. While the
// server is busy, it waits.
class ScheduledTileExecutor final : public slide::TileExecutor {
 public:
  // `lanes` counts those that slides may still take.
  ScheduledTileExecutor(const Config& config, Scheduler& scheduler, Backend& backend,
                        std::counting_semaphore<>& lanes, const CallState& call)
      : config_(config),
        scheduler_(scheduler),
        backend_(backend),
        lanes_(lanes),
        call_(call),
        account_(scheduler.admission().open_account(call.client)) {}

  Backend& backend() override { return backend_; }
  [[nodiscard]] bool has_one_device() const override {
    return scheduler_.has_one_device(backend_.name());
  }
  Execution run(Plan plan, std::span<Input> inputs) override;
  void check() override;
  void reserve(std::uint64_t bytes) override;

 private:
  template <class Attempt>
  auto when_there_is_room(std::size_t requests, std::uint64_t bytes, const Attempt& attempt);
  Job make_job(Plan plan, std::span<const Input> inputs);

  const Config& config_;
  Scheduler& scheduler_;
  Backend& backend_;
  std::counting_semaphore<>& lanes_;
  const CallState& call_;
  std::mutex account_mutex_;
  Admission::Ticket account_;
};

}  // namespace cytomill
