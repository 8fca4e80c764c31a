#include "gpu/device.h"

#include <limits>

namespace cytomill::gpu {
namespace {

// Makes the device current, and returns its name.
std::string open_device(int index) {
  check(cudaSetDevice(index), "opening the GPU");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "opening the GPU");
  return properties.name;
}

std::uint64_t default_budget() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring GPU memory");
  return free / 5 * 4;
}

cudaMemPool_t make_pool(int index, std::uint64_t budget_bytes) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, index};
  properties.maxSize = budget_bytes;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "making the GPU memory pool");
  return pool;
}

std::byte* pin(std::uint64_t bytes) {
  void* block = nullptr;
  if (bytes > 0) check(cudaHostAlloc(&block, bytes, cudaHostAllocDefault), "pinning host memory");
  return static_cast<std::byte*>(block);
}

}  // namespace

Device::Device(int index, const GpuOptions& options)
    : index_(index),
      name_(open_device(index)),
      budget_bytes_(options.device_bytes > 0 ? options.device_bytes : default_budget()),
      pool_(make_pool(index, budget_bytes_)),
      pinned_block_(pin(options.pinned_bytes)),
      pinned_arena_({pinned_block_.get(), options.pinned_bytes}) {
  // By default a pool hands its memory back to the driver whenever a stream is waited for.
  std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool(), cudaMemPoolAttrReleaseThreshold, &keep),
        "making the GPU memory pool");
}

void Device::make_current() const {
  check(cudaSetDevice(index_), "selecting the GPU");
}

DeviceStatus Device::status() const {
  DeviceStatus status{.index = index_, .name = name_, .budget_bytes = budget_bytes_};
  // Left at 0 on failure: a report on the server must not fail with its GPU.
  cudaMemPoolGetAttribute(pool(), cudaMemPoolAttrReservedMemCurrent, &status.reserved_bytes);
  cudaMemPoolGetAttribute(pool(), cudaMemPoolAttrUsedMemCurrent, &status.used_bytes);
  return status;
}

}  // namespace cytomill::gpu
