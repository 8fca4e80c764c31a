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

// With cudaEventBlockingSync, a thread that waits for the event sleeps, and leaves its core to
// others.
OwnedEvent make_event(unsigned flags = cudaEventBlockingSync);

double elapsed_ms(cudaEvent_t from, cudaEvent_t to);

}  // namespace cytomill::gpu
