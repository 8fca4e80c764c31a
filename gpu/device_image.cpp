#include "gpu/device_image.h"

#include "gpu/cuda_handles.h"

namespace cytomill::gpu {

DeviceBuffer::DeviceBuffer(std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream)
    : memory_(nullptr, Free{stream}) {
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, bytes, pool, stream), "allocating GPU memory");
  memory_.reset(memory);
}

}  // namespace cytomill::gpu
