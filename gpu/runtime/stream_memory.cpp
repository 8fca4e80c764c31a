#include "gpu/runtime/stream_memory.h"

namespace cytomill::gpu {
namespace {

std::byte* allocate_workspace(std::size_t bytes) {
  void* block = nullptr;
  if (bytes > 0) check(cudaMalloc(&block, bytes), "allocating a lane's workspace");
  return static_cast<std::byte*>(block);
}

}  // namespace

StreamMemory::StreamMemory(MemoryPool& pool, cudaStream_t stream, LaunchQueue& launches,
                           std::size_t workspace_bytes)
    : pool_(pool),
      stream_(stream),
      launches_(launches),
      block_(allocate_workspace(workspace_bytes)),
      workspace_({block_.get(), workspace_bytes}) {}

void* StreamMemory::allocate(std::size_t bytes) {
  if (void* memory = workspace_.try_allocate(bytes)) {
    pool_.add_use_elsewhere(bytes);
    return memory;
  }
  // The request's estimate counts on the reuse of what it has released.
  if (!held_.empty()) {
    launches_.flush();
    release_held();
  }
  return pool_.allocate(bytes, stream_);
}

void StreamMemory::release(void* memory, std::size_t bytes) noexcept {
  if (workspace_.holds(memory)) {
    workspace_.deallocate(memory, bytes);
    pool_.remove_use_elsewhere(bytes);
  } else if (launches_.is_empty()) {
    pool_.release(memory, bytes, stream_);
  } else {
    held_.emplace_back(memory, bytes);
  }
}

void StreamMemory::release_held() noexcept {
  for (const auto& [memory, bytes] : held_) pool_.release(memory, bytes, stream_);
  held_.clear();
}

}  // namespace cytomill::gpu
