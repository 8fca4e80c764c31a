// stats, focus and a tile's sums and histograms, as reductions into exact totals.

#include <type_traits>

#include "gpu/kernels/atomics.cuh"
#include "gpu/kernels/filtering/windows.cuh"
#include "gpu/kernels/histogram.h"
#include "gpu/kernels/reduction.cuh"
#include "gpu/runtime/step_table.h"
#include "pipeline/steps/partials.h"
#include "pipeline/steps/statistics.h"

namespace cytomill::gpu {
namespace {

// One thread's part of a Moments. Terms that are small whole numbers fit plain 64-bit sums.
template <class Sample>
class Tally {
 public:
  template <class Number>
  __device__ void add(Number term) {
    if constexpr (std::is_floating_point_v<Sample>) {
      // A filter's signed result is often whole numbers, which need none of the wide sums.
      constexpr float kLargestWhole = 1 << 18;
      const float value = to_float(term);
      if (fabsf(value) <= kLargestWhole && value == truncf(value)) {
        add_whole(static_cast<int>(value));
      } else {
        moments_.add(value);
      }
    } else {
      add_whole(static_cast<int>(term));
    }
  }

  // For a whole block. Its warps join in shared memory first, so that few queue up on `total`.
  __device__ void join(Moments& total) {
    constexpr int kDigits = FloatSum::kDigits + SquareSum::kDigits;
    __shared__ std::int64_t sums[kReductionThreads / kWarpSize][kDigits];
    const auto digit = [](Moments& of, int i) -> std::int64_t& {
      return i < FloatSum::kDigits ? of.sum.digits[i] : of.squares.digits[i - FloatSum::kDigits];
    };
    gather_wholes();
#pragma unroll
    for (int i = 0; i < kDigits; ++i) {
      const std::int64_t sum = sum_of_warp(digit(moments_, i));
      if (threadIdx.x % kWarpSize == 0) sums[threadIdx.x / kWarpSize][i] = sum;
    }
    raise_to(total.highest_key, moments_.highest_key);
    raise_to(total.lowest_key_inverted, moments_.lowest_key_inverted);
    __syncthreads();
    if (const auto own = static_cast<int>(threadIdx.x); own < kDigits) {
      std::int64_t sum = 0;
      for (const auto& of_warp : sums) sum += of_warp[own];
      atomic_add(digit(total, own), sum);
    }
    __syncthreads();
  }

 private:
  __device__ void add_whole(int whole) {
    sum_ += whole;
    squares_ += std::int64_t{whole} * whole;
    lowest_ = min(lowest_, whole);
    highest_ = max(highest_, whole);
  }

  __device__ void gather_wholes() {
    if (lowest_ <= highest_) {
      moments_.sum.add(sum_, 0);
      moments_.squares.add(squares_, 0);
      moments_.widen(static_cast<float>(lowest_));
      moments_.widen(static_cast<float>(highest_));
    }
    moments_.carry();
  }

  Moments moments_{};
  std::int64_t sum_ = 0;
  std::int64_t squares_ = 0;
  int lowest_ = INT_MAX;
  int highest_ = INT_MIN;
};

template <class Sample>
__global__ void add_samples(AllSamples<Sample> samples, Moments* totals) {
  Tally<Sample> tally;
  samples.for_each([&](Sample sample) { tally.add(sample); });
  tally.join(totals[0]);
}

template <class Sample>
__global__ void add_derivatives(Grid strips, const __grid_constant__ Raster image,
                                Moments* totals) {
  Tally<Sample> laplacians;
  Tally<Sample> slopes;
  for_each_item(strips, [&](int column, int strip) {
    const DirectWindow<Sample> at{image, Border::kReflect, column / image.channels,
                                  column % image.channels, strip * kStripRows};
    walk_3x3<Gradient<Sample>>(at, [&](int row, const auto& around) {
      if (at.y + row >= image.height) return;
      laplacians.add(around.laplacian4());
      slopes.add(around.slope_x(2));
      slopes.add(around.slope_y(2));
    });
  });
  laplacians.join(totals[0]);
  slopes.join(totals[1]);
}

StageResult statistics(const StepContext& context) {
  const Shape shape = context.input.shape;
  // The table may be read after the context has gone.
  const auto step = std::make_shared<const Step>(context.step);
  const DeviceBuffer totals = context.stream.allocate_zeros(sizeof(Totals));
  with_sample_type(shape.type, [&]<class Sample>(Sample) {
    if (measures_sharpness(*step)) {
      const Grid strips(shape.width * shape.channels, divide_up(shape.height, kStripRows));
      launch(context.stream, add_derivatives<Sample>,
             reduction_blocks(std::size_t{strips.columns} * strips.rows), kReductionThreads, strips,
             context.input.raster(), totals.as<Moments>());
    } else {
      const AllSamples<Sample> samples(context.input);
      launch(context.stream, add_samples<Sample>, samples.blocks(), kReductionThreads, samples,
             totals.as<Moments>());
    }
  });
  const auto table = [=, read = context.stream.read_back(totals.as<const Totals>())] {
    return statistics_table(*step, read(), shape.samples());
  };
  StageResult stage{std::make_unique<PendingData>(table)};
  for (std::size_t i = 0; i < context.step.spec->values.size(); ++i) {
    stage.values[context.step.value_name(context.step.spec->values[i].name)] = [=] {
      return std::get<std::vector<double>>(table().columns[i].cells).front();
    };
  }
  return stage;
}

StageResult sum_samples(const StepContext& context) {
  const DeviceBuffer total = context.stream.allocate_zeros(sizeof(Moments));
  with_sample_type(context.input.shape.type, [&]<class Sample>(Sample) {
    const AllSamples<Sample> samples(context.input);
    launch(context.stream, add_samples<Sample>, samples.blocks(), kReductionThreads, samples,
           total.as<Moments>());
  });
  return {std::make_unique<PendingData>(
      [read = context.stream.read_back(total.as<const Moments>())] { return Partial(read()); })};
}

StageResult count_bins(const StepContext& context) {
  const SampleBins& bins = context.step.partial->bins;
  const std::size_t count = bins.count(context.input.shape.type);
  const DeviceBuffer counts = context.stream.allocate_zeros(count * sizeof(std::uint32_t));
  count_in_bins(context.stream, context.input, bins, counts.as<std::uint32_t>());
  const auto read = context.stream.read_back(counts.as<void>(), count * sizeof(std::uint32_t));
  return {std::make_unique<PendingData>([=] {
    const auto* first = static_cast<const std::uint32_t*>(read());
    return Partial(Counts(first, first + count));
  })};
}

}  // namespace

std::vector<StepEntry> steps_in_statistics() {
  return {{"stats", statistics, Fuses::kNone},
          {"focus", statistics, Fuses::kNone},
          {"sum_samples", sum_samples, Fuses::kNone},
          {"count_bins", count_bins, Fuses::kNone}};
}

}  // namespace cytomill::gpu
