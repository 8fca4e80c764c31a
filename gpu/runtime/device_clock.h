#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "gpu/runtime/cuda_handles.h"

namespace cytomill::gpu {

// Places readings of a GPU's clock on that of now_ms(). The two drift apart, so they are compared
// again every few seconds. Thread-safe.
class DeviceClock {
 public:
  // The two clocks at one moment.
  struct Anchor {
    std::uint64_t reading;
    double ms;

    [[nodiscard]] double time_of(std::uint64_t other) const {
      return ms + static_cast<double>(static_cast<std::int64_t>(other - reading)) / 1e6;
    }
  };

  Anchor anchor();

 private:
  OwnedStream stream_ = make_stream();
  Pinned<std::uint64_t> reading_ = make_pinned<std::uint64_t>(1);
  std::mutex mutex_;
  std::optional<Anchor> anchor_;
};

}  // namespace cytomill::gpu
