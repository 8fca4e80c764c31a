#pragma once

// Gray, blur, gradient and non-maximum suppression in one kernel. A block takes one tile through
// all four in shared memory, so the image is read once and only two bits a pixel are written.
//
// Each phase needs a halo around the next one's area:
//
//   gray      tile + 2 + radius    reflected at the image's border
//   smooth    tile + 2             read with the replicated border
//   slopes    tile + 1             strength 0 outside the image
//   masks     tile
//
// After the load, a thread walks down one column of half the tile, and keeps the rows that it has
// already seen in registers.

#include <cstdint>

#include "core/math/canny.h"
#include "core/math/pixel.h"
#include "gpu/kernels/launch.cuh"
#include "gpu/runtime/device_image.h"

namespace cytomill::gpu {

inline constexpr int kMaxFusedRadius = 7;

template <class Sample>
struct CannyNms {
  Rows<const Sample> image;
  int channels;
  std::uint32_t taps[2 * kMaxFusedRadius + 1];
  CannySettings settings;
  // For ratio thresholds, the kernel runs twice. The first pass only raises *largest_strength.
  bool measuring;
  double* largest_strength;  // Null for fixed thresholds.
  MaskRows candidates;       // Ridge pixels above the low threshold.
  MaskRows strong;           // Those above the high one.
};

// One block's tile. kRadius is the blur's, and only u8 may have one above 0.
template <class Sample, int kRadius>
class CannyNmsTile {
 public:
  static constexpr int kWidth = 128;  // As a mask's stride is, so that every word gets written.
  static constexpr int kHeight = sizeof(Sample) == 1 ? 32 : 16;
  static constexpr int kThreads = 288;  // Whole warps, for two halves of kWidth + 4 columns.

  __device__ void process(const CannyNms<Sample>& search) {
    const int tiles_across = (search.image.width + kWidth - 1) / kWidth;
    const int left = static_cast<int>(blockIdx.x % tiles_across) * kWidth;
    const int top = static_cast<int>(blockIdx.x / tiles_across) * kHeight;
    if (threadIdx.x == 0 && !search.measuring) set_limits(search);
    load(search, left, top);
    __syncthreads();
    if constexpr (kRadius > 0) {
      blur(search);
      __syncthreads();
    }
    const G largest = differentiate(search, left, top);
    if (search.measuring) {
      raise(search.largest_strength, static_cast<double>(largest));
      return;
    }
    __syncthreads();
    suppress(search, left, top);
  }

 private:
  using G = Gradient<Sample>;
  using Math = Smoothing<Sample>;
  static constexpr int kHalo = 2 + kRadius;
  static constexpr int kTaps = 2 * kRadius + 1;

  // Gives this thread a column and a half of an area. False if it gets none.
  template <int kColumns, int kRows>
  __device__ static bool share(int& column, int& first_row) {
    column = static_cast<int>(threadIdx.x) % kColumns;
    first_row = static_cast<int>(threadIdx.x) / kColumns * (kRows / 2);
    return threadIdx.x < 2 * kColumns;
  }

  __device__ void set_limits(const CannyNms<Sample>& search) {
    const double largest = search.largest_strength == nullptr ? 0 : *search.largest_strength;
    const CannyThresholds thresholds = canny_thresholds(search.settings, largest);
    low_ = strength_limit<G>(thresholds.low, search.settings.l1);
    high_ = strength_limit<G>(thresholds.high, search.settings.l1);
  }

  __device__ void load(const CannyNms<Sample>& search, int left, int top) {
    constexpr int kColumns = kWidth + 2 * kHalo;
    constexpr int kRows = kHeight + 2 * kHalo;
    for (int item = static_cast<int>(threadIdx.x); item < 2 * kColumns; item += kThreads) {
      const int column = item % kColumns;
      const int first_row = item / kColumns * (kRows / 2);
      const int offset = reflect(left - kHalo + column, search.image.width) * search.channels;
#pragma unroll 6
      for (int row = first_row; row < first_row + kRows / 2; ++row) {
        const Sample* pixel =
            search.image[reflect(top - kHalo + row, search.image.height)] + offset;
        gray_[row][column] = search.channels == 1 ? *pixel : luma(pixel[0], pixel[1], pixel[2]);
      }
    }
  }

  __device__ void blur(const CannyNms<Sample>& search) {
    constexpr int kRows = kHeight + 4;
    int column = 0;
    int first_row = 0;
    if (!share<kWidth + 4, kRows>(column, first_row)) return;
    typename Math::Sum along_rows[kTaps] = {};
#pragma unroll
    for (int i = 0; i < kRows / 2 + 2 * kRadius; ++i) {
      typename Math::Sum sum = 0;
#pragma unroll
      for (int k = 0; k < kTaps; ++k) sum += search.taps[k] * gray_[first_row + i][column + k];
      along_rows[i % kTaps] = sum;
      if (i < 2 * kRadius) continue;
      sum = 0;
#pragma unroll
      for (int k = 0; k < kTaps; ++k) sum += search.taps[k] * along_rows[(i + 1 + k) % kTaps];
      blurred_[first_row + i - 2 * kRadius][column] = Math::result(sum);
    }
  }

  // Returns the largest strength that this thread found.
  __device__ G differentiate(const CannyNms<Sample>& search, int left, int top) {
    constexpr int kRows = kHeight + 2;
    int column = 0;
    int first_row = 0;
    if (!share<kWidth + 2, kRows>(column, first_row)) return 0;
    const int width = search.image.width;
    const int height = search.image.height;
    const int x = left - 1 + column;
    const int columns[3] = {replicate(x - 1, width) - left + 2, replicate(x, width) - left + 2,
                            replicate(x + 1, width) - left + 2};
    const auto row_at = [&](int y) {
      const int row = replicate(y, height) - top + 2;
      const Sample* smooth = kRadius > 0 ? blurred_[row] : gray_[row];
      return sobel_row<G>(smooth[columns[0]], smooth[columns[1]], smooth[columns[2]]);
    };
    SobelRow<G> above = row_at(top + first_row - 2);
    SobelRow<G> level = row_at(top + first_row - 1);
    G largest = 0;
#pragma unroll
    for (int i = 0; i < kRows / 2; ++i) {
      const int y = top - 1 + first_row + i;
      const SobelRow<G> below = row_at(y + 1);
      const Slope<G> slope = sobel_slope(above, level, below, search.settings.l1);
      const G strength = x >= 0 && x < width && y >= 0 && y < height ? slope.strength : 0;
      strength_[first_row + i][column] = strength;
      direction_[first_row + i][column] = slope.direction;
      largest = strength > largest ? strength : largest;
      above = level;
      level = below;
    }
    return largest;
  }

  // Doubles that are not negative sort as their bits do.
  __device__ static void raise(double* largest, double value) {
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      value = fmax(value, __shfl_xor_sync(kWholeWarp, value, distance));
    }
    if (threadIdx.x % kWarpSize != 0 || value <= *static_cast<volatile double*>(largest)) return;
    atomicMax(reinterpret_cast<long long*>(largest), __double_as_longlong(value));
  }

  // A warp covers 32 columns, so its vote is a word of the mask.
  __device__ void suppress(const CannyNms<Sample>& search, int left, int top) {
    int column = 0;
    int first_row = 0;
    if (!share<kWidth, kHeight>(column, first_row)) return;
    const G low = low_;
    const G high = high_;
    const int lane = column % kWarpSize;
    std::uint32_t candidates = 0;
    std::uint32_t strong = 0;
#pragma unroll 4
    for (int i = 0; i < kHeight / 2; ++i) {
      const int x = column + 1;
      const int y = first_row + i + 1;
      const G strength = strength_[y][x];
      const Direction direction = direction_[y][x];
      const int dx = step_x(direction);
      const int dy = step_y(direction);
      const bool is_candidate = strength > low && is_ridge(strength_[y - dy][x - dx], strength,
                                                           strength_[y + dy][x + dx], direction);
      const std::uint32_t candidate_votes = __ballot_sync(kWholeWarp, is_candidate ? 1 : 0);
      const std::uint32_t strong_votes =
          __ballot_sync(kWholeWarp, is_candidate && strength > high ? 1 : 0);
      if (lane == i) {
        candidates = candidate_votes;
        strong = strong_votes;
      }
    }
    const int y = top + first_row + lane;
    if (lane < kHeight / 2 && y < search.image.height) {
      search.candidates[y][(left + column) / kWarpSize] = candidates;
      search.strong[y][(left + column) / kWarpSize] = strong;
    }
  }

  G low_;
  G high_;
  G strength_[kHeight + 2][kWidth + 2];
  Sample gray_[kHeight + 2 * kHalo][kWidth + 2 * kHalo];
  Sample blurred_[kRadius > 0 ? kHeight + 4 : 1][kWidth + 4];
  Direction direction_[kHeight + 2][kWidth + 2];
};

template <class Sample, int kRadius>
__global__ void __launch_bounds__(CannyNmsTile<Sample, kRadius>::kThreads)
    find_ridges(const __grid_constant__ CannyNms<Sample> search) {
  __shared__ CannyNmsTile<Sample, kRadius> tile;
  tile.process(search);
}

}  // namespace cytomill::gpu
