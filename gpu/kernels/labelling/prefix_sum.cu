// A prefix sum by CUB, which is alone in this file because it is slow to compile.

#include "gpu/kernels/labelling/prefix_sum.h"

#include <thrust/iterator/transform_iterator.h>

#include <cub/block/block_scan.cuh>
#include <cub/device/device_scan.cuh>

#include "gpu/kernels/launch.cuh"

namespace cytomill::gpu {
namespace {

constexpr int kThreads = 1024;
constexpr std::size_t kMostForOneBlock = std::size_t{16} * kThreads;

struct CountBits {
  __device__ std::uint32_t operator()(std::uint32_t word) const { return __popc(word); }
};

// One launch, where CUB's own scan takes two and some scratch memory.
__global__ void __launch_bounds__(kThreads)
    scan_in_block(const std::uint32_t* words, unsigned count, std::uint32_t* before) {
  using Scan = cub::BlockScan<std::uint32_t, kThreads>;
  __shared__ Scan::TempStorage scratch;
  const unsigned share = (count + kThreads - 1) / kThreads;
  const unsigned first = threadIdx.x * share;
  const unsigned end = min(first + share, count);
  std::uint32_t sum = 0;
  for (unsigned i = first; i < end; ++i) sum += __popc(words[i]);
  Scan(scratch).ExclusiveSum(sum, sum);
  for (unsigned i = first; i < end; ++i) {
    before[i] = sum;
    sum += __popc(words[i]);
  }
}

}  // namespace

void count_bits_before(Stream& stream, const std::uint32_t* words, std::size_t count,
                       std::uint32_t* before) {
  if (count <= kMostForOneBlock) {
    launch(stream, scan_in_block, 1, kThreads, words, static_cast<unsigned>(count), before);
    return;
  }
  std::size_t bytes = 0;
  const auto scan = [&](void* scratch) {
    check(cub::DeviceScan::ExclusiveSum(
              scratch, bytes,
              thrust::transform_iterator<CountBits, const std::uint32_t*, std::uint32_t>(words, {}),
              before, static_cast<int>(count), stream.get()),
          "numbering objects");
  };
  scan(nullptr);
  scan(stream.allocate(bytes).as<void>());
}

}  // namespace cytomill::gpu
