#include "gpu/runtime/device.h"

#include <algorithm>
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

// The largest holds all that a built-in recipe needs for a field of a few megapixels.
std::uint64_t workspace_for(std::uint64_t budget_bytes, int lanes) {
  constexpr std::uint64_t kLargest = 256 << 20;
  constexpr std::uint64_t kBudgetOverWorkspaces = 16;
  return lanes == 0 ? 0 : std::min(kLargest, budget_bytes / kBudgetOverWorkspaces / lanes);
}

}  // namespace

Device::Device(int index, const GpuOptions& options)
    : index_(index),
      properties_(open_device(index)),
      budget_bytes_(options.device_bytes > 0 ? options.device_bytes : default_budget()),
      workspace_bytes_(workspace_for(budget_bytes_, options.lanes)),
      pool_(index, budget_bytes_ - options.lanes * workspace_bytes_),
      pinned_block_(make_pinned<std::byte>(options.pinned_bytes)),
      pinned_arena_({pinned_block_.get(), options.pinned_bytes}) {}

void Device::make_current() const {
  check(cudaSetDevice(index_), "selecting the GPU");
}

DeviceStatus Device::status() const {
  return {.index = index_,
          .name = properties_.name,
          .budget_bytes = budget_bytes_,
          .reserved_bytes = pool_.reserved_bytes() + budget_bytes_ - pool_.budget_bytes(),
          .used_bytes = pool_.used_bytes(),
          .peak_bytes = pool_.peak_bytes()};
}

}  // namespace cytomill::gpu
