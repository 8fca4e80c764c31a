#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/image/image.h"
#include "gpu/runtime/cuda_handles.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/event_clock.h"
#include "gpu/runtime/stop_signal.h"

namespace cytomill::gpu {

class Device;
class DeviceWeights;

// A CUDA stream with its memory, copies and stage timing, which a step borrows from its lane. For
// one thread at a time. A request's work ends with finish() or abandon(). Nothing else here waits
// for the GPU, except for pace() and the function that read_back returns.
class Stream {
 public:
  // The most work that is queued without a wait, in the units of step_work(). It takes an H100 a
  // few milliseconds.
  static constexpr double kMostQueuedWork = 2e10;

  explicit Stream(Device& device);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { abandon(); }

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  [[nodiscard]] int multiprocessors() const;

  // These allocate from the pool, in this stream's order. Unless they are zeros, the contents start
  // undefined.
  DeviceBuffer allocate(std::size_t bytes);
  DeviceImagePtr allocate(const Shape& shape);
  DeviceBuffer allocate_zeros(std::size_t bytes);
  DeviceImagePtr allocate_zeros(const Shape& shape);

  // Queues an image's copy to the GPU, and keeps the image until the request ends.
  DeviceImagePtr upload(Image image);
  // Queues a copy of a step's constants, which is timed as part of the step.
  DeviceBuffer upload(std::span<const std::byte> constants);
  // The first stream of a device to ask for a model waits while its weights are copied there.
  const DeviceWeights& weights_of(const network::Model& model);
  // Pinned memory, aligned to 16 bytes, which lasts until the request ends.
  std::byte* pinned(std::size_t bytes) { return static_cast<std::byte*>(hold_pinned(bytes).get()); }
  // Queues an image's copy to the host. Keep the result, and do not read it, until the request
  // ends.
  Image download(const DeviceImage& image);
  // Queues a copy of a few numbers to the host. The returned function gives them. It waits, unless
  // the stream has been synchronised since the copy was queued.
  template <class T>
  std::function<T()> read_back(const T* on_device) {
    return [read = read_back(on_device, sizeof(T))] { return *static_cast<const T*>(read()); };
  }
  // The same for any number of bytes, which last as long as the function.
  std::function<const void*()> read_back(const void* on_device, std::size_t bytes);

  // Announces work that is about to be queued. Nothing can take queued work back, so if there is
  // much of it already, this waits, and then throws if the request has been cancelled.
  void pace(double work);
  // For a kernel that may run for long: a word that turns from 0 once the request is cancelled. The
  // kernel may then end early, but must leave data that later kernels can safely read. The next
  // wait throws.
  const std::uint32_t* stop_flag();
  // Makes the next pace() wait. A kernel that leaves its result undefined when it stops calls for
  // this, so that no later step reads that result.
  void wait_before_next_step() { queued_work_ += kMostQueuedWork; }

  // Ends the stage before, unless it has the same name. Each stage is also an NVTX range.
  void begin_stage(const std::string& name);
  std::vector<StageTime> finish();
  void abandon() noexcept;

 private:
  std::shared_ptr<void> hold_pinned(std::size_t bytes);
  void record_start();
  void wait();
  void end_run() noexcept;

  Device& device_;
  OwnedStream stream_;
  OwnedEvent waited_for_;           // In the end, it marks the end of the last stage.
  std::vector<OwnedEvent> starts_;  // The start of each stage. The events are reused.
  std::vector<std::string> stage_names_;
  std::shared_ptr<const EventClock::Anchor> anchor_;
  std::vector<std::shared_ptr<void>> in_transit_;  // Host memory that queued copies use.
  std::uint64_t waits_ = 0;
  double queued_work_ = 0;
  std::unique_ptr<StopFlag> stop_;
  bool is_watched_ = false;
};

}  // namespace cytomill::gpu
