#include "gpu/runtime/stream_kernels.h"

#include "core/image/shape.h"
#include "gpu/kernels/launch.cuh"

namespace cytomill::gpu {
namespace {

constexpr unsigned kPartBytes = 16;
using Part = Pack<std::uint8_t, kPartBytes>;

__device__ bool is_aligned(const std::uint8_t* address) {
  return reinterpret_cast<std::uintptr_t>(address) % kPartBytes == 0;
}

// A thread for each part of a row.
__global__ void copy_rows(RowsCopy copy, unsigned parts_across) {
  const std::size_t thread = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::size_t row = copy.rows == 1 ? 0 : thread / parts_across;
  const std::size_t at = (thread - row * parts_across) * kPartBytes;
  const std::size_t row_bytes =
      copy.is_counted ? sizeof(std::uint64_t) + *static_cast<const std::uint64_t*>(copy.from)
                      : copy.row_bytes;
  if (row >= copy.rows || at >= row_bytes) return;
  const std::size_t bytes = row_bytes - at;
  Part part{};
  if (copy.from != nullptr) {
    const auto* from = static_cast<const std::uint8_t*>(copy.from) + row * copy.from_stride + at;
    if (bytes >= kPartBytes && is_aligned(from)) {
      part = load_pack<kPartBytes>(from, 0);
    } else {
#pragma unroll
      for (unsigned i = 0; i < kPartBytes; ++i) part.samples[i] = i < bytes ? from[i] : 0;
    }
  }
  auto* to = static_cast<std::uint8_t*>(copy.to) + row * copy.to_stride + at;
  if (bytes >= kPartBytes && is_aligned(to)) {
    store_pack(to, 0, part);
    return;
  }
#pragma unroll
  for (unsigned i = 0; i < kPartBytes; ++i) {
    if (i < bytes) to[i] = part.samples[i];
  }
}

__global__ void read_clock(std::uint64_t* reading) {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  *reading = now;
}

}  // namespace

void queue_copy(LaunchQueue& launches, const RowsCopy& copy) {
  const auto parts_across = divide_up<std::size_t>(copy.row_bytes, kPartBytes);
  const auto blocks = divide_up<std::size_t>(parts_across * copy.rows, Grid::kThreads);
  if (blocks > 0)
    launches.add(copy_rows, {static_cast<unsigned>(blocks), Grid::kThreads}, copy, parts_across);
}

void queue_clock_reading(LaunchQueue& launches, std::uint64_t* reading) {
  launches.add(read_clock, {1, 1}, reading);
}

}  // namespace cytomill::gpu
