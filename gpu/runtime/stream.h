#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/arena.h"
#include "core/base/clock.h"
#include "core/image/image.h"
#include "gpu/runtime/cuda_handles.h"
#include "gpu/runtime/device_image.h"
#include "gpu/runtime/launch_queue.h"
#include "gpu/runtime/stop_signal.h"
#include "gpu/runtime/stream_kernels.h"
#include "gpu/runtime/stream_memory.h"

namespace cytomill::gpu {

class Device;
class DeviceWeights;

// A CUDA stream with its launches, memory, copies and stage timing, which a step borrows from its
// lane. For one thread at a time. A request's work ends with finish() or abandon(). Nothing else
// here waits for the GPU, except for pace() and the function that read_back returns. It must
// outlive its buffers, and those functions.
class Stream {
 public:
  // The most work that is queued without a wait, in the units of step_work(). It takes an H100 a
  // few milliseconds.
  static constexpr double kMostQueuedWork = 2e10;

  explicit Stream(Device& device, std::size_t workspace_bytes = 0);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { abandon(); }

  [[nodiscard]] LaunchQueue& launches() const {
    is_idle_ = false;
    return launches_;
  }
  // For a call straight to CUDA. The launches so far go to CUDA first, and so cannot share a graph
  // with later ones.
  [[nodiscard]] cudaStream_t get() const;
  [[nodiscard]] int multiprocessors() const;

  // These allocate in this stream's order. Unless they are zeros, the contents start undefined.
  DeviceBuffer allocate(std::size_t bytes);
  DeviceImagePtr allocate(const Shape& shape);
  DeviceBuffer allocate_zeros(std::size_t bytes);
  DeviceImagePtr allocate_zeros(const Shape& shape);
  // Takes over a buffer that another stream has detached.
  void adopt(DeviceBuffer& buffer) { buffer.move_to(memory_); }
  // Keeps alive memory that queued work uses, until the request ends.
  void keep_until_end(std::shared_ptr<const void> owner) {
    in_transit_.push_back(std::move(owner));
  }
  // Queues a copy within the GPU.
  void copy(const RowsCopy& copy) const { queue_copy(launches(), copy); }

  // Queues an image's copy to the GPU, and keeps the image until the request ends.
  DeviceImagePtr upload(Image image);
  // Queues a copy of a step's constants, which is timed as part of the step.
  DeviceBuffer upload(std::span<const std::byte> constants);
  // The first stream of a device to ask for a model waits while its weights are copied there.
  const DeviceWeights& weights_of(const network::Model& model);
  // Host memory that lasts until the request ends. It is aligned to 16 bytes, and pinned if there
  // is room.
  std::byte* staging(std::size_t bytes) { return static_cast<std::byte*>(hold(bytes).get()); }
  // An image on the host that kernels can write. Nothing if the pinned memory has no room.
  std::optional<Image> image_within_reach(const Shape& shape);
  // Queues an image's copy to the host. Keep the result, and do not read it, until the request
  // ends.
  Image download(const DeviceImage& image);
  // The same for a buffer that starts with a 64-bit count of the bytes that follow. The rest of it
  // may be left out.
  Image download_used_part(const DeviceImage& buffer);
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

  // Ends the stage before, unless it has the same name. Each stage is also an NVTX range, around
  // the host's part of it.
  void begin_stage(const std::string& name);
  std::vector<StageTime> finish();
  void abandon() noexcept;

 private:
  std::shared_ptr<void> hold(std::size_t bytes);
  [[nodiscard]] bool is_pinned(const void* address) const;
  void transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind direction);
  void read_clock();
  void wait();
  void end_run() noexcept;

  Device& device_;
  OwnedStream stream_;
  OwnedEvent waited_for_;
  mutable LaunchQueue launches_;
  mutable bool is_idle_ = true;  // Nothing has been queued since the last wait.
  StreamMemory memory_;
  // Pinned memory of this stream's own for small copies, so that like requests get the same
  // addresses.
  Pinned<std::byte> mailbox_block_;
  Arena mailbox_;
  std::vector<std::shared_ptr<const void>> in_transit_;  // Memory that queued copies use.
  // The GPU's clock at the start of each stage since the last wait, and then at that wait.
  Pinned<std::uint64_t> new_readings_;
  std::vector<std::uint64_t> starts_;  // Those of the earlier stages.
  std::uint64_t end_ = 0;
  std::vector<std::string> stage_names_;
  std::uint64_t waits_ = 0;
  double queued_work_ = 0;
  std::unique_ptr<StopFlag> stop_;
  bool is_watched_ = false;
};

}  // namespace cytomill::gpu
