#include "gpu/runtime/cuda_handles.h"

#include <fmt/core.h>

#include "core/base/error.h"

namespace cytomill::gpu {
namespace {

// After one of these, every call on the device fails until the process restarts.
bool poisons_context(cudaError_t status) {
  switch (status) {
    case cudaErrorAssert:
    case cudaErrorContained:
    case cudaErrorContextIsDestroyed:
    case cudaErrorECCUncorrectable:
    case cudaErrorExternalDevice:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
    case cudaErrorMpsClientTerminated:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorTensorMemoryLeak:
    case cudaErrorUnknown: return true;
    default: return false;
  }
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // Otherwise this thread's next launch, for another request, would report the same error.
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) {
    throw Error(
        ErrorCode::kOutOfMemory,
        fmt::format("out of memory while {} (see --gpu-memory and --pinned-memory)", action));
  }
  throw Error(poisons_context(status) ? ErrorCode::kDeviceLost : ErrorCode::kInternal,
              fmt::format("CUDA failed while {}: {}", action, cudaGetErrorString(status)));
}

void require_memory_pools(const cudaDeviceProp& properties) {
  if (properties.memoryPoolsSupported != 0) return;
  throw Error(
      ErrorCode::kNotOffered,
      fmt::format(
          "{} has no CUDA memory pools, which a time-sliced vGPU may lack; use a whole GPU, a MIG "
          "instance, or --backend cpu",
          static_cast<const char*>(properties.name)));
}

OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return OwnedStream(stream);
}

OwnedEvent make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming),
        "making an event");
  return OwnedEvent(event);
}

}  // namespace cytomill::gpu
