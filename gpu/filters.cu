#include <algorithm>

#include "core/pixel_math.h"
#include "gpu/launch.cuh"
#include "gpu/steps.h"
#include "pipeline/steps/filters.h"

namespace cytomill::gpu {
namespace {

// Samples a thread. A row's stride is a whole number of these, for every type.
constexpr int kGroup = 4;

// Passed by value, so that streams share no state.
template <class Sample>
struct Taps {
  int radius;
  typename Smoothing<Sample>::Tap weights[2 * kMaxGaussianRadius + 1];
};

template <class Sample, class Math = Smoothing<Sample>>
__global__ void smooth_rows(Grid grid, Rows<const Sample> input, int channels,
                            const __grid_constant__ Taps<Sample> taps,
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

template <class Sample, class Math = Smoothing<Sample>>
__global__ void smooth_columns(Grid grid, Rows<typename Math::Partial> partial,
                               const __grid_constant__ Taps<Sample> taps, Rows<Sample> output) {
  using Sum = typename Math::Sum;
  int group = 0;
  int y = 0;
  if (!grid.locate(group, y)) return;
  Sum sums[kGroup] = {};
  for (int k = 0; k <= 2 * taps.radius; ++k) {
    const auto pack =
        load_pack<kGroup>(partial[reflect(y + k - taps.radius, partial.height)], group);
#pragma unroll
    for (int i = 0; i < kGroup; ++i) sums[i] += Sum{taps.weights[k]} * pack.samples[i];
  }
  Pack<Sample, kGroup> result;
#pragma unroll
  for (int i = 0; i < kGroup; ++i) result.samples[i] = Math::result(sums[i]);
  store_pack(output[y], group, result);
}

template <class Sample>
DeviceImagePtr smooth(Stream& stream, const DeviceImage& input,
                      const std::vector<typename Smoothing<Sample>::Tap>& weights) {
  using Partial = typename Smoothing<Sample>::Partial;
  Taps<Sample> taps{static_cast<int>(weights.size() / 2), {}};
  std::copy(weights.begin(), weights.end(), taps.weights);

  const Shape& shape = input.shape;
  const Grid grid(divide_up(shape.width * shape.channels, kGroup), shape.height);
  const std::size_t stride = std::size_t{grid.columns} * kGroup;
  const DeviceBuffer scratch = stream.allocate(stride * shape.height * sizeof(Partial));
  const Rows<Partial> partial{scratch.as<Partial>(), stride, shape.width, shape.height};
  DeviceImagePtr result = stream.allocate(shape);
  launch(stream, smooth_rows<Sample>, grid, input.rows<const Sample>(), shape.channels, taps,
         partial);
  launch(stream, smooth_columns<Sample>, grid, partial, taps, result->rows<Sample>());
  return result;
}

}  // namespace

StageResult gaussian(const Call& call) {
  return {with_sample_type(call.input().shape.type, [&]<class Sample>(Sample) {
    return smooth<Sample>(call.stream, call.input(), gaussian_taps<Sample>(call.step().arguments));
  })};
}

}  // namespace cytomill::gpu
