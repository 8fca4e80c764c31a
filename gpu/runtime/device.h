#pragma once

#include <atomic>
#include <cstdint>

#include "core/base/arena.h"
#include "gpu/gpu_backend.h"
#include "gpu/network/weights.h"
#include "gpu/runtime/cuda_handles.h"
#include "gpu/runtime/device_clock.h"
#include "gpu/runtime/memory_pool.h"
#include "gpu/runtime/stop_signal.h"
#include "network/model.h"
#include "pipeline/execute/shelf.h"

namespace cytomill::gpu {

// What one GPU's streams share: its memory pool and shelf, its pinned staging memory, its clock and
// the models' weights. Thread-safe.
class Device {
 public:
  Device(int index, const GpuOptions& options);

  // Each thread calls this before it uses the device.
  void make_current() const;

  // How much of the budget each lane has to itself. The pool has the rest.
  [[nodiscard]] std::uint64_t workspace_bytes() const { return workspace_bytes_; }
  MemoryPool& pool() { return pool_; }
  Shelf& shelf() { return shelf_; }
  Arena* pinned_memory() { return &pinned_arena_; }
  DeviceClock& clock() { return clock_; }
  StopWatcher& stop_watcher() { return stop_watcher_; }
  network::WeightCache<DeviceWeights>& weights() { return weights_; }
  // How many streams are running a request.
  std::atomic<int>& busy_streams() { return busy_streams_; }
  [[nodiscard]] int multiprocessors() const { return properties_.multiProcessorCount; }
  [[nodiscard]] DeviceStatus status() const;

 private:
  int index_;
  cudaDeviceProp properties_;
  std::uint64_t budget_bytes_;
  std::uint64_t workspace_bytes_;
  MemoryPool pool_;
  // The JPEG decoder declines files once half of the pool is in use, so a full shelf stays well
  // short of that.
  Shelf shelf_{pool_.budget_bytes() / 4};
  Pinned<std::byte> pinned_block_;
  Arena pinned_arena_;
  DeviceClock clock_;
  network::WeightCache<DeviceWeights> weights_;
  std::atomic<int> busy_streams_ = 0;
  StopWatcher stop_watcher_;
};

}  // namespace cytomill::gpu
