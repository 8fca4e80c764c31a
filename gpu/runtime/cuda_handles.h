#pragma once

// RAII owners of CUDA's handles, and the check on its return codes.

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

namespace cytomill::gpu {

// Unless the status is success, throws an Error that says what was being done.
void check(cudaError_t status, const char* action);

// Refuses a GPU that lacks CUDA's memory pools, and says what to do about it.
void require_memory_pools(const cudaDeviceProp& properties);

template <class Handle, auto kDestroy>
struct Destroy {
  void operator()(Handle handle) const { kDestroy(handle); }
};

template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle, kDestroy>>;

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
using OwnedEvent = Owned<cudaEvent_t, cudaEventDestroy>;

// Makes a stream that never waits for the default stream.
OwnedStream make_stream();

// Makes an event that keeps no time. A thread that waits for it sleeps, and leaves its core to
// others.
OwnedEvent make_event();

// Host memory that kernels can read and write, at the same address.
template <class T>
using Pinned = Owned<T*, cudaFreeHost>;

// Null if `count` is 0.
template <class T>
Pinned<T> make_pinned(std::size_t count) {
  void* block = nullptr;
  if (count > 0)
    check(cudaHostAlloc(&block, count * sizeof(T), cudaHostAllocMapped), "pinning host memory");
  return Pinned<T>(static_cast<T*>(block));
}

}  // namespace cytomill::gpu
