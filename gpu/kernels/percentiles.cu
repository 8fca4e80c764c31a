// Radix selection. Each round fixes the next byte of every wanted sample's key, by counting the
// samples whose keys start as that one's does.

#include "gpu/kernels/percentiles.h"

#include <cstdint>

#include "gpu/kernels/reduction.cuh"

namespace cytomill::gpu {
namespace {

constexpr int kRanks = Percentiles::kRanks;
constexpr int kCounters = kRanks * 256;

// It starts as zeros.
struct Search {
  std::uint32_t prefixes[kRanks];
  std::uint32_t passed[kRanks];     // How many samples have a lower prefix.
  std::uint32_t counts[kCounters];  // Ranks with equal prefixes share the first one's.
};

__device__ int first_with(std::uint32_t prefix, const std::uint32_t (&prefixes)[kRanks]) {
  int found = -1;
#pragma unroll
  for (int i = kRanks - 1; i >= 0; --i) found = prefixes[i] == prefix ? i : found;
  return found;
}

template <class Sample>
__global__ void count_bytes(AllSamples<Sample> samples, int shift, Search* search) {
  __shared__ std::uint32_t counts[kCounters];
  for (unsigned i = threadIdx.x; i < kCounters; i += kReductionThreads) counts[i] = 0;
  __syncthreads();
  std::uint32_t prefixes[kRanks];
  for (int i = 0; i < kRanks; ++i) prefixes[i] = search->prefixes[i];
  samples.for_each([&](Sample sample) {
    const std::uint32_t key = sort_key(sample) >> shift;
    const int rank = first_with(key >> 8, prefixes);
    if (rank >= 0) atomicAdd(&counts[rank * 256 + key % 256], 1);
  });
  __syncthreads();
  for (unsigned i = threadIdx.x; i < kCounters; i += kReductionThreads) {
    if (counts[i] > 0) atomicAdd(&search->counts[i], counts[i]);
  }
}

// One block, with a thread for each counter. Only the last round's levels mean anything.
template <class Sample>
__global__ void fix_bytes(const __grid_constant__ Percentiles percentiles, Search* search,
                          Triple* levels) {
  __shared__ std::uint32_t counts[kCounters];
  __shared__ std::uint32_t prefixes[kRanks];
  __shared__ double ranked[kRanks];
  const unsigned own = threadIdx.x;
  counts[own] = search->counts[own];
  search->counts[own] = 0;
  if (own < kRanks) prefixes[own] = search->prefixes[own];
  __syncthreads();
  if (own < kRanks) {
    const std::uint32_t* bytes = &counts[first_with(prefixes[own], prefixes) * 256];
    std::uint32_t passed = search->passed[own];
    std::uint32_t byte = 0;
    while (passed + bytes[byte] <= percentiles.ranks[own]) passed += bytes[byte++];
    search->passed[own] = passed;
    search->prefixes[own] = prefixes[own] << 8 | byte;
    ranked[own] = from_sort_key<Sample>(prefixes[own] << 8 | byte);
  }
  __syncthreads();
  if (own == 0) *levels = percentiles.levels(ranked);
}

}  // namespace

void find_percentiles(Stream& stream, const DeviceImage& image, const Percentiles& percentiles,
                      Triple* levels) {
  const DeviceBuffer search = stream.allocate_zeros(sizeof(Search));
  with_sample_type(image.shape.type, [&]<class Sample>(Sample) {
    const AllSamples<Sample> samples(image);
    for (int shift = bits_per_sample(image.shape.type) - 8; shift >= 0; shift -= 8) {
      launch(stream, count_bytes<Sample>, samples.blocks(), kReductionThreads, samples, shift,
             search.as<Search>());
      launch(stream, fix_bytes<Sample>, 1, kCounters, percentiles, search.as<Search>(), levels);
    }
  });
}

}  // namespace cytomill::gpu
