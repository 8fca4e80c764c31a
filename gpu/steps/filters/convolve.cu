// convolve, as a direct sum over the kernel. The filters here run in tiles, together with the point
// steps beside them. A convolve on its own, or with a large kernel, has quicker ways.

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpu/kernels/filtering/banded_convolution.h"
#include "gpu/kernels/filtering/swath_convolution.h"
#include "gpu/kernels/filtering/tiles.cuh"
#include "gpu/runtime/step_table.h"
#include "pipeline/steps/filters.h"

namespace cytomill::gpu {
namespace {

template <class Sample>
struct Storing {
  double divisor;
  bool is_signed;

  template <class Sum>
  __device__ void operator()(const Sum (&sums)[kStripRows], const Strip& strip) const {
#pragma unroll
    for (int row = 0; row < kStripRows; ++row) {
      const double value = divisor == 1 ? sums[row] : sums[row] / divisor;
      if (is_signed) {
        strip.put(row, to_sample<float>(value));
      } else {
        strip.put(row, to_sample<Sample>(value));
      }
    }
  }
};

// Each sample is read once for the whole strip.
template <class Sample>
struct Convolve {
  using Input = Sample;
  static constexpr Reads kReads = Reads::kShared;

  const double* weights;
  int rows;
  int columns;
  Storing<Sample> store;

  __device__ void operator()(const SharedWindow<Sample>& at, const Strip& strip) const {
    double sums[kStripRows] = {};
    for (int j = 0; j < rows + kStripRows - 1; ++j) {
      const auto samples = at.row(j - rows / 2);
      for (int k = 0; k < columns; ++k) {
        const double sample = samples(k - columns / 2);
#pragma unroll
        for (int row = 0; row < kStripRows; ++row) {
          if (j < row || j - row >= rows) continue;
          sums[row] = fma(__ldg(&weights[(j - row) * columns + k]), sample, sums[row]);
        }
      }
    }
    store(sums, strip);
  }
};

// The same for a small square of whole numbers on u8, whose sums an int holds exactly. With the
// side known, the loops unroll, and the weights are read from the kernel's parameters.
template <int kSide>
struct ConvolveWholes {
  using Input = std::uint8_t;
  static constexpr Reads kReads = Reads::kShared;

  int weights[kSide][kSide];
  Storing<Input> store;

  __device__ void operator()(const SharedWindow<Input>& at, const Strip& strip) const {
    int sums[kStripRows] = {};
#pragma unroll
    for (int j = 0; j < kSide + kStripRows - 1; ++j) {
      const auto samples = at.row(j - kSide / 2);
#pragma unroll
      for (int k = 0; k < kSide; ++k) {
        const int sample = samples(k - kSide / 2);
#pragma unroll
        for (int row = 0; row < kStripRows; ++row) {
          if (j >= row && j - row < kSide) sums[row] += weights[j - row][k] * sample;
        }
      }
    }
    store(sums, strip);
  }
};

template <int kSide>
DeviceImagePtr convolve_wholes(const StepContext& context, const Convolution& kernel) {
  ConvolveWholes<kSide> filter{{}, {kernel.divisor, context.step.shape.type == Type::kF32}};
  kernel.centre_in(filter.weights);
  return run_filter(context.stream, whole_pass(context, kSide / 2, Border::kReflect), filter);
}

// If not, no point step is fused before it either.
bool fits_tiles(const Step& step) {
  return fits_shared_memory(step.input_shape(), step.shape, step.halo());
}

StageResult convolve(const StepContext& context) {
  const Convolution kernel = convolution(context.step.arguments);
  const int radius = std::max(kernel.rows, kernel.columns) / 2;
  const TilePass pass = whole_pass(context, radius, Border::kReflect);
  if (DeviceImagePtr result = convolve_in_swaths(context.stream, pass, kernel)) {
    return {std::move(result)};
  }
  if (context.step.input_shape().type == Type::kU8 && has_small_wholes(kernel)) {
    if (radius == 1) return {convolve_wholes<3>(context, kernel)};
    if (radius == 2) return {convolve_wholes<5>(context, kernel)};
    if (radius == 3) return {convolve_wholes<7>(context, kernel)};
  }
  const bool is_alone = pass.before.count == 0 && pass.after.count == 0;
  if (is_alone || !fits_tiles(context.step)) {
    DeviceImagePtr result = convolve_in_bands(context.stream, context.input, kernel, pass.result);
    return {is_alone ? std::move(result) : map_pixels(context.stream, *result, pass.after)};
  }
  const DeviceBuffer weights = context.stream.upload(std::as_bytes(std::span(kernel.weights)));
  return {with_sample_type(context.step.input_shape().type, [&]<class Sample>(Sample) {
    return run_filter(context.stream, pass,
                      Convolve<Sample>{weights.as<double>(),
                                       kernel.rows,
                                       kernel.columns,
                                       {kernel.divisor, context.step.shape.type == Type::kF32}});
  })};
}

// Outside tiles, the result is stored before the point steps after it read it.
Scratch convolve_scratch(const Step& step) {
  return {fits_tiles(step) ? 0 : static_cast<double>(step.shape.bytes())};
}

}  // namespace

std::vector<StepEntry> steps_in_convolve() {
  return {{"convolve", convolve, Fuses::kAround, convolve_scratch}};
}

}  // namespace cytomill::gpu
