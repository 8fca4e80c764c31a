#include "gpu/runtime/event_clock.h"

#include <utility>

#include "core/base/clock.h"

namespace cytomill::gpu {

std::shared_ptr<const EventClock::Anchor> EventClock::anchor() {
  // A float of milliseconds is good to half a microsecond for this long.
  constexpr double kLifetimeMs = 5000;
  const std::scoped_lock lock(mutex_);
  if (!anchor_ || now_ms() - anchor_->ms > kLifetimeMs) {
    // The wait spins, so the host's clock is read within microseconds of the event.
    OwnedEvent event = make_event(cudaEventDefault);
    check(cudaEventRecord(event.get(), stream_.get()), "setting the clock");
    check(cudaEventSynchronize(event.get()), "setting the clock");
    anchor_ = std::make_shared<const Anchor>(Anchor{std::move(event), now_ms()});
  }
  return anchor_;
}

}  // namespace cytomill::gpu
