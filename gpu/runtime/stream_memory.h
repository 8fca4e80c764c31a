#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/arena.h"
#include "gpu/runtime/cuda_handles.h"
#include "gpu/runtime/launch_queue.h"
#include "gpu/runtime/memory_pool.h"

namespace cytomill::gpu {

// One stream's GPU memory, in that stream's order. It comes from a workspace of the stream's own
// while that has room, and so like requests get the same addresses, with no call to CUDA. The rest
// comes from the pool. For one thread at a time.
class StreamMemory {
 public:
  StreamMemory(MemoryPool& pool, cudaStream_t stream, LaunchQueue& launches,
               std::size_t workspace_bytes);
  StreamMemory(const StreamMemory&) = delete;
  StreamMemory& operator=(const StreamMemory&) = delete;
  ~StreamMemory() = default;

  void* allocate(std::size_t bytes);
  void release(void* memory, std::size_t bytes) noexcept;
  // Call this once the queue's launches have been handed to CUDA, or dropped.
  void release_held() noexcept;

  [[nodiscard]] MemoryPool& pool() const { return pool_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }

 private:
  MemoryPool& pool_;
  cudaStream_t stream_;
  LaunchQueue& launches_;
  Owned<std::byte*, cudaFree> block_;
  Arena workspace_;
  // The pool's blocks that have been released, and that launches in the queue may still use.
  std::vector<std::pair<void*, std::size_t>> held_;
};

// Memory of a stream's. It may be destroyed while kernels on that stream that use it are still
// queued.
class DeviceBuffer {
 public:
  DeviceBuffer(std::size_t bytes, StreamMemory& owner)
      : memory_(owner.allocate(bytes), Free{&owner, bytes}) {}

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }

  // Lets any thread destroy the buffer, or move it to another stream. Its own stream must have
  // finished with it, and have no workspace.
  void detach() { memory_.get_deleter().is_detached = true; }
  void move_to(StreamMemory& owner) {
    memory_.get_deleter() = {&owner, memory_.get_deleter().bytes};
  }

 private:
  struct Free {
    StreamMemory* owner;
    std::size_t bytes;
    bool is_detached = false;

    void operator()(void* memory) const {
      if (is_detached) {
        owner->pool().release(memory, bytes, owner->stream());
      } else {
        owner->release(memory, bytes);
      }
    }
  };

  std::unique_ptr<void, Free> memory_;
};

}  // namespace cytomill::gpu
