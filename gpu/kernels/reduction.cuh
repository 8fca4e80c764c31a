#pragma once

// Reductions: a bounded number of threads go over the whole image, and then join what they found.
// Every way of joining here is exact, so the order does not matter.

#include <algorithm>
#include <cstddef>

#include "gpu/kernels/atomics.cuh"
#include "gpu/kernels/launch.cuh"
#include "gpu/runtime/device_image.h"

namespace cytomill::gpu {

inline constexpr int kReductionThreads = 256;

inline std::size_t reduction_blocks(std::size_t items) {
  constexpr std::size_t kLeastItemsAThread = 4;
  constexpr std::size_t kMostBlocks = 1024;
  return std::min(divide_up(items, kLeastItemsAThread * kReductionThreads), kMostBlocks);
}

// Calls visit(column, row) for this thread's share of a grid.
template <class Visit>
__device__ void for_each_item(const Grid& grid, const Visit& visit) {
  for (unsigned item = blockIdx.x * kReductionThreads + threadIdx.x;
       item < grid.columns * grid.rows; item += gridDim.x * kReductionThreads) {
    visit(static_cast<int>(item % grid.columns), static_cast<int>(item / grid.columns));
  }
}

// Every sample of an image, read 16 bytes at a time.
template <class Sample>
class AllSamples {
 public:
  explicit AllSamples(const DeviceImage& image)
      : rows_(image.rows<const Sample>()),
        row_samples_(image.shape.width * image.shape.channels),
        packs_(image.shape.stride() / 16, image.shape.height) {}

  [[nodiscard]] std::size_t blocks() const {
    return reduction_blocks(std::size_t{packs_.columns} * packs_.rows);
  }

  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    constexpr int kCount = 16 / sizeof(Sample);
    for_each_item(packs_, [&](int index, int y) {
      const auto pack = load_pack<kCount>(rows_[y], index);
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (index * kCount + i < row_samples_) visit(pack.samples[i]);
      }
    });
  }

 private:
  Rows<const Sample> rows_;
  int row_samples_;
  Grid packs_;
};

// A whole warp must call each of the functions below.
__device__ inline std::int64_t sum_of_warp(std::int64_t value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  }
  return value;
}

__device__ inline void raise_to(std::uint32_t& highest, std::uint32_t value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  if (threadIdx.x % kWarpSize == 0) atomic_raise(highest, value);
}

}  // namespace cytomill::gpu
