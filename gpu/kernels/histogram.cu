// Histograms in shared memory, from which one block then chooses a threshold.

#include "gpu/kernels/histogram.h"

#include <cfloat>
#include <cstdint>

#include "core/math/histogram.h"
#include "gpu/kernels/percentiles.h"
#include "gpu/kernels/reduction.cuh"

namespace cytomill::gpu {
namespace {

constexpr int kChoosingThreads = 256;

// It starts as zeros.
template <class Sample>
struct HistogramMemory {
  static constexpr int kBins = Binning<Sample>::kBins;

  std::uint32_t highest_key;
  std::uint32_t lowest_key_inverted;
  std::uint32_t counts[kBins];
  BinTotals totals[kBins];

  [[nodiscard]] __device__ Binning<Sample> binning() const {
    return {from_sort_key<float>(~lowest_key_inverted), from_sort_key<float>(highest_key)};
  }
};

__global__ void find_range(AllSamples<float> samples, HistogramMemory<float>* histogram) {
  std::uint32_t highest = 0;
  std::uint32_t lowest_inverted = 0;
  samples.for_each([&](float sample) {
    highest = max(highest, sort_key(sample));
    lowest_inverted = max(lowest_inverted, ~sort_key(sample));
  });
  raise_to(histogram->highest_key, highest);
  raise_to(histogram->lowest_key_inverted, lowest_inverted);
}

// For a whole block. Shared memory has room for 13 bits' worth of bins. Higher ones are counted in
// global memory, a run of equal samples at a time, so that a saturated area does not queue up on
// one address. A sample whose bin is -1 is left out.
template <class Sample, class BinOf>
__device__ void add_to_bins(const AllSamples<Sample>& samples, const BinOf& bin_of,
                            std::uint32_t* totals) {
  constexpr int kSharedBins = sizeof(Sample) == 2 ? 8192 : 256;
  __shared__ std::uint32_t counts[kSharedBins];
  for (unsigned bin = threadIdx.x; bin < kSharedBins; bin += kReductionThreads) counts[bin] = 0;
  __syncthreads();
  int run_bin = 0;
  std::uint32_t run = 0;
  const auto end_run = [&] {
    if (run > 0) atomicAdd(&totals[run_bin], run);
    run = 0;
  };
  samples.for_each([&](Sample sample) {
    const int bin = bin_of(sample);
    if (bin < kSharedBins) {
      if (bin >= 0) atomicAdd(&counts[bin], 1);
      return;
    }
    if (bin != run_bin) end_run();
    run_bin = bin;
    ++run;
  });
  end_run();
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < kSharedBins; bin += kReductionThreads) {
    if (counts[bin] > 0) atomicAdd(&totals[bin], counts[bin]);
  }
}

template <class Sample>
__global__ void count_bins(AllSamples<Sample> samples, HistogramMemory<Sample>* histogram) {
  const Binning<Sample> binning = histogram->binning();
  add_to_bins(samples, [&](Sample sample) { return binning.bin_of(sample); }, histogram->counts);
}

template <class Sample>
__global__ void count_given_bins(AllSamples<Sample> samples,
                                 const __grid_constant__ SampleBins bins, std::uint32_t* counts) {
  add_to_bins(samples, [&](Sample sample) { return bins.of(sample); }, counts);
}

// For a whole block.
template <class Sample>
__device__ void accumulate(HistogramMemory<Sample>& histogram) {
  constexpr int kShare = HistogramMemory<Sample>::kBins / kChoosingThreads;
  __shared__ BinTotals shares[kChoosingThreads];
  const int first = static_cast<int>(threadIdx.x) * kShare;
  const auto with_bin = [&](BinTotals totals, int bin) {
    const std::uint64_t count = histogram.counts[bin];
    return BinTotals{totals.count + count, totals.sum + count * bin};
  };
  BinTotals running{};
  for (int bin = first; bin < first + kShare; ++bin) running = with_bin(running, bin);
  shares[threadIdx.x] = running;
  __syncthreads();
  running = {};
  for (unsigned i = 0; i < threadIdx.x; ++i) {
    running = {running.count + shares[i].count, running.sum + shares[i].sum};
  }
  for (int bin = first; bin < first + kShare; ++bin) {
    histogram.totals[bin] = running = with_bin(running, bin);
  }
  __syncthreads();
}

// Histogram's `best`, for a whole block. Every thread gets the answer.
struct BestBin {
  struct Candidate {
    double score;
    int bin;
  };

  Candidate* candidates;

  template <class Score>
  __device__ int operator()(int first, int last, const Score& score) const {
    Candidate own{-DBL_MAX, last};
    const auto consider = [&](Candidate other) {
      if (other.score > own.score || (other.score == own.score && other.bin < own.bin)) own = other;
    };
    for (int bin = first + static_cast<int>(threadIdx.x); bin <= last; bin += kChoosingThreads) {
      consider({score(bin), bin});
    }
    candidates[threadIdx.x] = own;
    __syncthreads();
    for (int i = 0; i < kChoosingThreads; ++i) consider(candidates[i]);
    __syncthreads();
    return own.bin;
  }
};

template <class Sample>
__global__ void choose_level(ThresholdSettings settings, const Triple* noise,
                             HistogramMemory<Sample>* histogram, Triple* constants) {
  __shared__ BestBin::Candidate candidates[kChoosingThreads];
  if (noise != nullptr) settings.floor = noise_floor<Sample>(*noise);
  accumulate(*histogram);
  const Triple chosen =
      settings.choose(histogram->totals, histogram->binning(), BestBin{candidates});
  if (threadIdx.x == 0) *constants = chosen;
}

template <class Sample>
__global__ void set_floor(ThresholdSettings settings, const Triple* noise, Triple* constants) {
  settings.floor = noise_floor<Sample>(*noise);
  *constants = settings.op().constants;
}

__global__ void finish_levels(Triple* levels, Exposure exposure, double top) {
  *levels = exposure.black_and_white(*levels);
  levels->c = top;
}

template <class Sample>
void measure_level(Stream& stream, const DeviceImage& image, const ThresholdSettings& settings,
                   const Triple* noise, Triple* constants) {
  const DeviceBuffer memory = stream.allocate_zeros(sizeof(HistogramMemory<Sample>));
  auto* histogram = memory.as<HistogramMemory<Sample>>();
  const AllSamples<Sample> samples(image);
  if constexpr (Binning<Sample>::kIsFloat) {
    launch(stream, find_range, samples.blocks(), kReductionThreads, samples, histogram);
  }
  launch(stream, count_bins<Sample>, samples.blocks(), kReductionThreads, samples, histogram);
  launch(stream, choose_level<Sample>, 1, kChoosingThreads, settings, noise, histogram, constants);
}

}  // namespace

void count_in_bins(Stream& stream, const DeviceImage& image, const SampleBins& bins,
                   std::uint32_t* counts) {
  with_sample_type(image.shape.type, [&]<class Sample>(Sample) {
    const AllSamples<Sample> samples(image);
    launch(stream, count_given_bins<Sample>, samples.blocks(), kReductionThreads, samples, bins,
           counts);
  });
}

void choose_threshold(Stream& stream, const DeviceImage& image, const ThresholdSettings& settings,
                      const Triple* noise, Triple* constants) {
  with_sample_type(image.shape.type, [&]<class Sample>(Sample) {
    if (settings.uses_histogram()) {
      measure_level<Sample>(stream, image, settings, noise, constants);
    } else {
      launch(stream, set_floor<Sample>, 1, 1, settings, noise, constants);
    }
  });
}

DeviceImagePtr stretch(Stream& stream, const DeviceImage& image, const Normalization& plan,
                       const PointRun& after, Triple* levels) {
  find_percentiles(stream, image, plan.percentiles, levels);
  launch(stream, finish_levels, 1, 1, levels, plan.exposure, plan.stretch.constants.c);
  return map_pixels(stream, image, after.following(plan.stretch, nullptr, levels));
}

}  // namespace cytomill::gpu
