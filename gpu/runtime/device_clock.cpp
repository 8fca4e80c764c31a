#include "gpu/runtime/device_clock.h"

#include "core/base/clock.h"
#include "gpu/runtime/stream_kernels.h"

namespace cytomill::gpu {

DeviceClock::Anchor DeviceClock::anchor() {
  constexpr double kLifetimeMs = 5000;
  const std::scoped_lock lock(mutex_);
  if (!anchor_ || now_ms() - anchor_->ms > kLifetimeMs) {
    LaunchQueue launches(stream_.get());
    queue_clock_reading(launches, reading_.get());
    launches.flush();
    // The wait spins, so the host's clock is read within microseconds of the GPU's.
    check(cudaStreamSynchronize(stream_.get()), "setting the clock");
    anchor_ = {*reading_, now_ms()};
  }
  return *anchor_;
}

}  // namespace cytomill::gpu
