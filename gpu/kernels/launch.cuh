#pragma once

// Launching a kernel with a thread for each item, and loading samples as vectors.

#include <cstddef>

#include "core/image/shape.h"
#include "gpu/runtime/cuda_handles.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFFU;

template <class... Parameters, class... Arguments>
void launch_with_shared(const Stream& stream, void (*kernel)(Parameters...), std::size_t blocks,
                        int threads, std::size_t shared_bytes, const Arguments&... arguments) {
  stream.launches().add(kernel,
                        {static_cast<unsigned>(blocks), static_cast<unsigned>(threads),
                         static_cast<unsigned>(shared_bytes)},
                        arguments...);
}

template <class... Parameters, class... Arguments>
void launch(const Stream& stream, void (*kernel)(Parameters...), std::size_t blocks, int threads,
            const Arguments&... arguments) {
  launch_with_shared(stream, kernel, blocks, threads, 0, arguments...);
}

// A grid of items with one thread for each, in raster order. Launches are one-dimensional, because
// CUDA allows only 65,535 blocks in y.
struct Grid {
  static constexpr int kThreads = 256;

  unsigned columns;
  unsigned rows;
  int threads;  // In a block.

  Grid(std::size_t column_count, std::size_t row_count, int block_threads = kThreads)
      : columns(static_cast<unsigned>(column_count)),
        rows(static_cast<unsigned>(row_count)),
        threads(block_threads) {}

  // Gives this thread its item. False for the spare threads of the last block.
  __device__ bool locate(int& column, int& row) const {
    const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
    column = static_cast<int>(item % columns);
    row = static_cast<int>(item / columns);
    return item / columns < rows;
  }
};

// Launches a kernel with a thread for each item of the grid, which the kernel takes as its first
// parameter.
template <class... Parameters, class... Arguments>
void launch(const Stream& stream, void (*kernel)(Grid, Parameters...), Grid grid,
            const Arguments&... arguments) {
  const auto blocks = divide_up<std::size_t>(std::size_t{grid.columns} * grid.rows, grid.threads);
  launch(stream, kernel, blocks, grid.threads, grid, arguments...);
}

// Samples that move in one aligned load or store.
template <class Sample, int kCount>
struct alignas(sizeof(Sample) * kCount) Pack {
  Sample samples[kCount];
};

template <int kCount, class Sample>
__device__ Pack<Sample, kCount> load_pack(const Sample* row, int index) {
  return reinterpret_cast<const Pack<Sample, kCount>*>(row)[index];
}

template <int kCount, class Sample>
__device__ void store_pack(Sample* row, int index, const Pack<Sample, kCount>& pack) {
  reinterpret_cast<Pack<Sample, kCount>*>(row)[index] = pack;
}

}  // namespace cytomill::gpu
