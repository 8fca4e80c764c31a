#pragma once

#include <memory>
#include <mutex>

#include "gpu/runtime/cuda_handles.h"

namespace cytomill::gpu {

// Places the events of all streams on the clock of now_ms(). CUDA gives only the time between two
// events, as a float, so streams measure from a shared anchor that is renewed every few seconds.
// Thread-safe.
class EventClock {
 public:
  struct Anchor {
    OwnedEvent event;
    double ms = 0;

    [[nodiscard]] double time_of(cudaEvent_t later) const {
      return ms + elapsed_ms(event.get(), later);
    }
  };

  // The current anchor. Take it before recording the events that it is to place.
  std::shared_ptr<const Anchor> anchor();

 private:
  OwnedStream stream_ = make_stream();
  std::mutex mutex_;
  std::shared_ptr<const Anchor> anchor_;
};

}  // namespace cytomill::gpu
