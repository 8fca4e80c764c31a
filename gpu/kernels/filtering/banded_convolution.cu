// Convolution as a direct sum in doubles. A block takes one channel of a tile, and goes through the
// kernel in bands of rows, each of which fits in shared memory with the samples under it. A thread
// has several neighbouring pixels of one row, and slides a window of samples along in registers, so
// that each load serves many multiplications. Every pixel's terms are still added in the kernel's
// own order.

#include "gpu/kernels/filtering/banded_convolution.h"

#include <cstdint>
#include <span>

#include "core/math/pixel.h"
#include "gpu/kernels/launch.cuh"

namespace cytomill::gpu {
namespace {

constexpr int kThreadPixels = 16;
constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kWidth = kWarps * kThreadPixels;
constexpr int kHeight = kWarpSize;  // Each lane has a row.
constexpr int kBandRows = 17;
constexpr int kMostColumns = 65;

struct Job {
  Raster input;
  Raster output;
  const double* weights;
  int rows;
  int columns;
  double divisor;
  const std::uint32_t* stop_flag;  // From Stream::stop_flag, or null for a short launch.
};

class ConvolutionTile {
 public:
  struct Place {
    int left;
    int top;
    int channel;
  };

  // Loads `rows` of the kernel from `first_row` on, and the samples that they cover.
  template <class Sample>
  __device__ void load(const Job& job, Place place, int first_row, int rows) {
    for (int i = static_cast<int>(threadIdx.x); i < rows * job.columns; i += kThreads) {
      weights_[i] = job.weights[first_row * job.columns + i];
    }
    constexpr int kParts = (kWidth + kMostColumns - 1) / kWarpSize;
    int offsets[kParts];
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      const int x = place.left - job.columns / 2 + part * kWarpSize + lane();
      offsets[part] = reflect(x, job.input.width) * job.input.channels + place.channel;
    }
    for (int row = warp(); row < kHeight + rows - 1; row += kWarps) {
      const int y = reflect(place.top - job.rows / 2 + first_row + row, job.input.height);
      const Sample* from = job.input.row<Sample>(y);
      Sample loaded[kParts];
#pragma unroll
      for (int part = 0; part < kParts; ++part) loaded[part] = __ldg(from + offsets[part]);
#pragma unroll
      for (int part = 0; part < kParts; ++part)
        samples_[row][part * kWarpSize + lane()] = loaded[part];
    }
  }

  // Adds the terms of one row of the band.
  __device__ void add_row(int row, int columns, double (&sums)[kThreadPixels]) const {
    const float* samples = &samples_[row + lane()][warp() * kThreadPixels];
    const double* weights = &weights_[row * columns];
    // A ring, in which the sample i has the place i % kThreadPixels.
    double window[kThreadPixels];
#pragma unroll
    for (int i = 0; i < kThreadPixels - 1; ++i) window[i] = samples[i];
    for (int first = 0;; first += kThreadPixels) {
#pragma unroll
      for (int k = 0; k < kThreadPixels; ++k) {
        window[(k + kThreadPixels - 1) % kThreadPixels] = samples[first + k + kThreadPixels - 1];
        const double weight = weights[first + k];
#pragma unroll
        for (int i = 0; i < kThreadPixels; ++i) {
          sums[i] = fma(weight, window[(k + i) % kThreadPixels], sums[i]);
        }
        // The number of columns is odd.
        if (k % 2 == 0 && first + k + 1 == columns) return;
      }
    }
  }

  // The results pass through shared memory, so that a warp stores neighbouring ones.
  template <class Result>
  __device__ void store(const Job& job, Place place, const double (&sums)[kThreadPixels]) {
#pragma unroll
    for (int i = 0; i < kThreadPixels; ++i) {
      samples_[lane()][warp() * kThreadPixels + i] =
          to_sample<Result>(job.divisor == 1 ? sums[i] : sums[i] / job.divisor);
    }
    __syncthreads();
    const int column = static_cast<int>(threadIdx.x % kWidth);
    if (place.left + column >= job.output.width) return;
    const int offset = (place.left + column) * job.output.channels + place.channel;
    const int rows = min(kHeight, job.output.height - place.top);
    for (int row = static_cast<int>(threadIdx.x / kWidth); row < rows; row += kThreads / kWidth) {
      job.output.row<Result>(place.top + row)[offset] = static_cast<Result>(samples_[row][column]);
    }
  }

 private:
  [[nodiscard]] __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }
  [[nodiscard]] __device__ static int warp() { return static_cast<int>(threadIdx.x / kWarpSize); }

  double weights_[kBandRows * kMostColumns];
  // A float holds any sample exactly. The odd pitch puts each lane's row in a bank of its own.
  float samples_[kHeight + kBandRows - 1][kWidth + kMostColumns];
};

template <class Sample, class Result>
__global__ void __launch_bounds__(kThreads, 2) convolve_tiles(const __grid_constant__ Job job) {
  __shared__ ConvolutionTile tile;
  const volatile std::uint32_t* stop = job.stop_flag;
  if (stop != nullptr && __syncthreads_or(threadIdx.x == 0 && *stop != 0 ? 1 : 0) != 0) return;
  const int across = (job.input.width + kWidth - 1) / kWidth;
  const int index = static_cast<int>(blockIdx.x / job.input.channels);
  const ConvolutionTile::Place place{index % across * kWidth, index / across * kHeight,
                                     static_cast<int>(blockIdx.x % job.input.channels)};
  double sums[kThreadPixels] = {};
  for (int first_row = 0; first_row < job.rows; first_row += kBandRows) {
    const int rows = min(kBandRows, job.rows - first_row);
    tile.load<Sample>(job, place, first_row, rows);
    __syncthreads();
    for (int row = 0; row < rows; ++row) tile.add_row(row, job.columns, sums);
    __syncthreads();
  }
  tile.store<Result>(job, place, sums);
}

}  // namespace

DeviceImagePtr convolve_in_bands(Stream& stream, const DeviceImage& input,
                                 const Convolution& kernel, const Shape& result) {
  const DeviceBuffer weights = stream.upload(std::as_bytes(std::span(kernel.weights)));
  DeviceImagePtr output = stream.allocate(result);
  Job job{input.raster(), output->raster(), weights.as<double>(), kernel.rows, kernel.columns,
          kernel.divisor, nullptr};
  // A large kernel may take seconds, so its blocks look for a stop.
  if (1.0 * kernel.rows * kernel.columns * static_cast<double>(result.samples()) >
      Stream::kMostQueuedWork) {
    job.stop_flag = stream.stop_flag();
    stream.wait_before_next_step();
  }
  const std::size_t blocks = std::size_t{1} * result.channels * divide_up(result.width, kWidth) *
                             divide_up(result.height, kHeight);
  with_sample_type(input.shape.type, [&]<class Sample>(Sample) {
    launch(
        stream,
        result.type == Type::kF32 ? convolve_tiles<Sample, float> : convolve_tiles<Sample, Sample>,
        blocks, kThreads, job);
  });
  return output;
}

}  // namespace cytomill::gpu
