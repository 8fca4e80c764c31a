#include <algorithm>
#include <vector>

#include "core/pixel_math.h"
#include "gpu/steps.h"
#include "gpu/tiles.cuh"
#include "pipeline/steps/gaussian.h"

namespace cytomill::gpu {
namespace {

// Samples a thread. A row's stride is a whole number of these, for every type.
constexpr int kGroup = 4;

// Passed by value, so that streams share no state.
template <class Sample, int kMaxRadius>
struct Taps {
  using Tap = typename Smoothing<Sample>::Tap;

  explicit Taps(const std::vector<Tap>& taps) : radius(static_cast<int>(taps.size() / 2)) {
    std::copy(taps.begin(), taps.end(), weights);
  }

  int radius;
  Tap weights[2 * kMaxRadius + 1]{};
};

template <class Sample, class Math = Smoothing<Sample>>
__global__ void smooth_rows(Grid grid, Rows<const Sample> input, int channels,
                            const __grid_constant__ Taps<Sample, kMaxGaussianRadius> taps,
                            Rows<typename Math::Partial> partial) {
  using Sum = typename Math::Sum;
  int group = 0;
  int y = 0;
  if (!grid.locate(group, y)) return;
  const Sample* row = input[y];
  const int first = group * kGroup;
  const int reach = taps.radius * channels;
  Sum sums[kGroup] = {};
  if (first >= reach && first + kGroup + reach <= input.width * channels) {
    const Sample* samples = row + first - reach;
    for (int k = 0; k <= 2 * taps.radius; ++k, samples += channels) {
#pragma unroll
      for (int i = 0; i < kGroup; ++i) sums[i] += Sum{taps.weights[k]} * samples[i];
    }
  } else {
#pragma unroll
    for (int i = 0; i < kGroup; ++i) {
      const int left = (first + i) / channels - taps.radius;
      const int channel = (first + i) % channels;
      for (int k = 0; k <= 2 * taps.radius; ++k) {
        sums[i] += Sum{taps.weights[k]} * row[reflect(left + k, input.width) * channels + channel];
      }
    }
  }
  Pack<typename Math::Partial, kGroup> result;
#pragma unroll
  for (int i = 0; i < kGroup; ++i) result.samples[i] = Math::partial(sums[i]);
  store_pack(partial[y], group, result);
}

// Adds one row of partial sums to each result of a strip that it reaches. Rows come from the top,
// so each result gets its terms in the order of the taps.
template <class Sum, class Tap, class Partial>
__device__ void add_row(Sum (&sums)[kStripRows], const Tap* taps, int radius, int dy,
                        Partial partial) {
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) {
    const int k = dy - row + radius;
    if (k >= 0 && k <= 2 * radius) sums[row] += Sum{taps[k]} * partial;
  }
}

template <class Math>
__device__ void put_results(const typename Math::Sum (&sums)[kStripRows], const Strip& strip) {
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) strip.put(row, Math::result(sums[row]));
}

// The second of two passes.
template <class Sample, class Math = Smoothing<Sample>>
struct SmoothColumns {
  using Input = typename Math::Partial;
  static constexpr Reads kReads = Reads::kDirect;

  Taps<Sample, kMaxGaussianRadius> taps;

  __device__ void operator()(const DirectWindow<Input>& at, const Strip& strip) const {
    typename Math::Sum sums[kStripRows] = {};
    for (int dy = -taps.radius; dy < kStripRows + taps.radius; ++dy) {
      add_row(sums, taps.weights, taps.radius, dy, at.row(dy)(0));
    }
    put_results<Math>(sums, strip);
  }
};

// Both passes at once, for a short kernel.
template <class Sample, class Math = Smoothing<Sample>>
struct Smooth {
  using Input = Sample;
  static constexpr Reads kReads = Reads::kStaged;

  Taps<Sample, kMaxStagedRadius> taps;

  __device__ void operator()(const StagedWindow<Sample>& at, const Strip& strip) const {
    run<kMaxStagedRadius>(at, strip);
  }

  // Each radius gets its own unrolled code.
  template <int kRadius>
  __device__ void run(const StagedWindow<Sample>& at, const Strip& strip) const {
    using Sum = typename Math::Sum;
    if constexpr (kRadius > 0) {
      if (taps.radius < kRadius) {
        run<kRadius - 1>(at, strip);
        return;
      }
    }
    Sum sums[kStripRows] = {};
#pragma unroll
    for (int dy = -kRadius; dy < kStripRows + kRadius; ++dy) {
      const auto row = at.row(dy);
      Sum sum = 0;
#pragma unroll
      for (int k = 0; k <= 2 * kRadius; ++k) sum += Sum{taps.weights[k]} * row(k - kRadius);
      add_row(sums, taps.weights, kRadius, dy, Math::partial(sum));
    }
    put_results<Math>(sums, strip);
  }
};

template <class Sample>
DeviceImagePtr smooth(const Call& call) {
  using Partial = typename Smoothing<Sample>::Partial;
  const auto weights = gaussian_taps<Sample>(call.step.arguments);
  const int radius = static_cast<int>(weights.size() / 2);
  const Shape& shape = call.step.shape;
  if (can_stage(shape, shape, radius)) {
    return run_filter(call.stream, whole_pass(call, radius, Border::kReflect),
                      Smooth<Sample>{Taps<Sample, kMaxStagedRadius>(weights)});
  }
  const Taps<Sample, kMaxGaussianRadius> taps(weights);
  const DeviceImagePtr partial = call.stream.allocate(shape.with(kTypeOf<Partial>));
  launch(call.stream, smooth_rows<Sample>,
         Grid(divide_up(shape.width * shape.channels, kGroup), shape.height),
         call.input.rows<const Sample>(), shape.channels, taps, partial->rows<Partial>());
  return run_filter(call.stream, {*partial, {}, radius, Border::kReflect, shape, call.after},
                    SmoothColumns<Sample>{taps});
}

}  // namespace

StageResult gaussian(const Call& call) {
  return {with_sample_type(call.step.shape.type,
                           [&]<class Sample>(Sample) { return smooth<Sample>(call); })};
}

}  // namespace cytomill::gpu
