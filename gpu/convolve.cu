#include <algorithm>

#include "gpu/steps.h"
#include "gpu/tiles.cuh"
#include "pipeline/steps/filters.h"

namespace cytomill::gpu {
namespace {

// Each sample is read once for the whole strip.
template <class Sample>
struct Convolve {
  using Input = Sample;
  static constexpr Reads kReads = Reads::kEither;

  const double* weights;
  int rows;
  int columns;
  double divisor;
  bool is_signed;

  template <class Window>
  __device__ void operator()(const Window& at, const Strip& strip) const {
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

}  // namespace

StageResult convolve(const Call& call) {
  const Convolution kernel = convolution(call.step.arguments);
  const DeviceBuffer weights = call.stream.upload(std::as_bytes(std::span(kernel.weights)));
  const int radius = std::max(kernel.rows, kernel.columns) / 2;
  return {with_sample_type(call.step.input_shape().type, [&]<class Sample>(Sample) {
    return run_filter(call.stream, whole_pass(call, radius, Border::kReflect),
                      Convolve<Sample>{weights.as<double>(), kernel.rows, kernel.columns,
                                       kernel.divisor, call.step.shape.type == Type::kF32});
  })};
}

}  // namespace cytomill::gpu
