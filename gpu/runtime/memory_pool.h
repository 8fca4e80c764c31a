#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>

#include "gpu/runtime/cuda_handles.h"

namespace cytomill::gpu {

// A GPU's budgeted, stream-ordered memory. CUDA takes its calls one at a time, whatever the thread,
// so their number limits how many small requests can be served. Freed blocks are therefore kept for
// the next request of the same size, which then makes no calls for memory. Thread-safe.
class MemoryPool {
 public:
  MemoryPool(int device_index, std::uint64_t budget_bytes);
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  // Allocates memory for work that is queued on `stream` from now on.
  void* allocate(std::size_t bytes, cudaStream_t stream);
  // Frees memory, which work that is already queued on `stream` may still use.
  void release(void* memory, std::size_t bytes, cudaStream_t stream) noexcept;
  // Says that the stream's work is complete, so any stream may have what it released.
  void mark_idle(cudaStream_t stream) noexcept;
  // These count what is in use in the lanes' workspaces, so that the figures below cover it.
  void add_use_elsewhere(std::size_t bytes);
  void remove_use_elsewhere(std::size_t bytes) noexcept;

  [[nodiscard]] std::uint64_t budget_bytes() const { return budget_bytes_; }
  [[nodiscard]] std::uint64_t reserved_bytes() const;
  [[nodiscard]] std::uint64_t used_bytes() const;
  // The peak use since the pool was last idle.
  [[nodiscard]] std::uint64_t peak_bytes() const;

 private:
  struct Spare {
    void* memory;
    std::size_t bytes;
    cudaStream_t busy_on;  // Null once any stream may have it.
  };

  // Any thread may call the pool, and a thread that has not chosen a device would create a context
  // on GPU 0.
  void make_current() const { cudaSetDevice(device_index_); }
  void* take_spare(std::size_t bytes, cudaStream_t stream);
  // These two need the mutex held. The oldest spares are freed first.
  void count_as_used(std::size_t bytes);
  void shrink_spares_to(std::uint64_t bytes, cudaStream_t stream);

  int device_index_;
  std::uint64_t budget_bytes_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  mutable std::mutex mutex_;
  std::deque<Spare> spares_;
  std::uint64_t spare_bytes_ = 0;
  std::uint64_t used_bytes_ = 0;
  std::uint64_t peak_bytes_ = 0;
};

}  // namespace cytomill::gpu
