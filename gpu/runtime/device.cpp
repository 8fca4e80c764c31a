#include "gpu/runtime/device.h"

#include <cstdint>

namespace cytomill::gpu {
namespace {

// Makes the device current.
cudaDeviceProp open_device(int index) {
  check(cudaSetDevice(index), "opening the GPU");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "opening the GPU");
  if (10 * properties.major + properties.minor < 75)
    throw Error(ErrorCode::kNotOffered, std::string(properties.name) + " is older than Turing");
  require_memory_pools(properties);
  return properties;
}

std::uint64_t default_budget() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring GPU memory");
  return free / 10 * 9;
}

std::byte* pin(std::uint64_t bytes) {
  void* block = nullptr;
  if (bytes > 0) check(cudaHostAlloc(&block, bytes, cudaHostAllocDefault), "pinning host memory");
  return static_cast<std::byte*>(block);
}

}  // namespace

Device::Device(int index, const GpuOptions& options)
    : index_(index),
      properties_(open_device(index)),
      pool_(index, options.device_bytes > 0 ? options.device_bytes : default_budget()),
      pinned_block_(pin(options.pinned_bytes)),
      pinned_arena_({pinned_block_.get(), options.pinned_bytes}) {}

void Device::make_current() const {
  check(cudaSetDevice(index_), "selecting the GPU");
}

DeviceStatus Device::status() const {
  return {.index = index_,
          .name = properties_.name,
          .budget_bytes = pool_.budget_bytes(),
          .reserved_bytes = pool_.reserved_bytes(),
          .used_bytes = pool_.used_bytes(),
          .peak_bytes = pool_.peak_bytes()};
}

}  // namespace cytomill::gpu
