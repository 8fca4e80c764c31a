#include "gpu/kernels/filtering/swath_convolution.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/math/divisor.h"
#include "gpu/kernels/filtering/swaths.cuh"

namespace cytomill::gpu {
namespace {

// Adds the products of four pixels with four signed weights.
__device__ int add_products(std::uint32_t pixels, std::uint32_t weights, int sum) {
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(pixels), "r"(weights));
  return sum;
}

// A convolution whose weights are signed bytes. Its sums are exact, so their order is free.
template <int kReach>
struct ByteConvolution {
  static constexpr int kRadius = kReach;
  static constexpr int kWords = 2;
  static constexpr int kRows = 8;
  static constexpr int kSide = 2 * kRadius + 1;
  // A float near this has no fraction, and its low bits count in ones.
  static constexpr float kWholes = 0x1.8p23F;

  Rows<Pack<std::uint32_t, kWords>> result{};
  // For each row of the kernel and each pixel of a word, the weights as they lie over that word and
  // the two beside it.
  std::uint32_t laid_out[kSide][kWordPixels][3]{};
  float divisor;
  float reciprocal;

  explicit ByteConvolution(const Convolution& kernel)
      : divisor(static_cast<float>(kernel.divisor)), reciprocal(1 / divisor) {
    for (int i = 0; i < kernel.rows * kernel.columns; ++i) {
      const std::uint32_t weight = static_cast<int>(kernel.weights[i]) & 0xFF;
      const int row = i / kernel.columns + kRadius - kernel.rows / 2;
      for (int pixel = 0; pixel < kWordPixels; ++pixel) {
        const int byte = kWordPixels + pixel + i % kernel.columns - kernel.columns / 2;
        laid_out[row][pixel][byte / 4] |= weight << 8 * (byte % 4);
      }
    }
  }

  template <class Swath>
  __device__ void operator()(const Swath& swath) const {
    typename Swath::Row rows[kRows + 2 * kRadius];
#pragma unroll
    for (int i = 0; i < kRows + 2 * kRadius; ++i) rows[i] = swath.row(i - kRadius);
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      swath.put(result, y, pack_row<kWords>([&](int x) { return rounded(sum_at(&rows[y], x)); }));
    }
  }

  // The sum starts as the bits of kWholes, which spares converting it.
  template <class Row>
  [[nodiscard]] __device__ float sum_at(const Row* rows, int x) const {
    const int pixel = x % kWordPixels;
    const int centre = kWordPixels + pixel;
    int sum = __float_as_int(kWholes);
#pragma unroll
    for (int j = 0; j < kSide; ++j) {
#pragma unroll
      for (int i = 0; i < 3; ++i) {
        if (i < (centre - kRadius) / 4 || i > (centre + kRadius) / 4) continue;
        sum = add_products(rows[j].word(x / kWordPixels + i - 1), laid_out[j][pixel][i], sum);
      }
    }
    return __int_as_float(sum) - kWholes;
  }

  // The quotient's pixel, in the low byte. One step of Newton's method makes a quotient that is a
  // tie exact. The divisor is whole and under 2^13, so any other is too far from a tie for a
  // float's error to matter.
  [[nodiscard]] __device__ std::uint32_t rounded(float sum) const {
    const float estimate = sum * reciprocal;
    const float quotient = fmaf(fmaf(-estimate, divisor, sum), reciprocal, estimate);
    return __float_as_uint(fminf(fmaxf(quotient, 0), UINT8_MAX) + kWholes);
  }
};

// A convolution with any weights, whose terms are added in the kernel's order. `Number` is int for
// small whole weights, as many GPUs are slow with doubles.
template <class Number, int kReach, int kSamplesInPixel>
struct OrderedConvolution {
  static constexpr int kChannels = kSamplesInPixel;
  static constexpr int kRadius = kReach;
  static constexpr int kWords = 1;
  static constexpr int kRows = 8;
  static constexpr int kSide = 2 * kRadius + 1;

  Rows<Pack<std::uint32_t, kWords>> result{};
  Number weights[kSide][kSide]{};
  Divisor divisor;

  explicit OrderedConvolution(const Convolution& kernel) : divisor(kernel.divisor) {
    kernel.centre_in(weights);
  }

  template <class Swath>
  __device__ void operator()(const Swath& swath) const {
    Number sums[kRows][kWordPixels]{};
#pragma unroll
    for (int i = 0; i < kRows + 2 * kRadius; ++i) {
      const auto row = swath.row(i - kRadius);
#pragma unroll
      for (int y = 0; y < kRows; ++y) {
        if (i >= y && i - y < kSide) add_terms(row, weights[i - y], sums[y]);
      }
      if (i < 2 * kRadius) continue;
      const auto pixel_at = [&](int x) {
        return clamped(nearest_int(divisor.divide(sums[i - 2 * kRadius][x])), 0, UINT8_MAX);
      };
      swath.put(result, i - 2 * kRadius, pack_row<kWords>(pixel_at));
    }
  }

  template <class Row>
  __device__ static void add_terms(const Row& row, const Number (&row_weights)[kSide],
                                   Number (&sums)[kWordPixels]) {
#pragma unroll
    for (int k = 0; k < kSide; ++k) {
#pragma unroll
      for (int x = 0; x < kWordPixels; ++x) {
        const Number sample = row[x + (k - kRadius) * kChannels];
        if constexpr (std::is_integral_v<Number>) {
          sums[x] += row_weights[k] * sample;
        } else {
          sums[x] = fma(row_weights[k], sample, sums[x]);
        }
      }
    }
  }
};

bool is_byte(double weight) {
  return weight == std::trunc(weight) && weight >= INT8_MIN && weight <= INT8_MAX;
}

// Whether every result fits an int before it saturates.
bool has_modest_gain(const Convolution& kernel) {
  double gain = 0;
  for (const double weight : kernel.weights) gain += std::abs(weight / kernel.divisor);
  return gain * UINT8_MAX < 0x1p30;
}

template <int kRadius, int kChannels>
DeviceImagePtr convolve(Stream& stream, const TilePass& pass, const Convolution& kernel) {
  const auto run = [&](const auto& filter) {
    return run_swaths(stream, pass.input, pass.border, filter);
  };
  if (kChannels == 1 && std::ranges::all_of(kernel.weights, is_byte))
    return run(ByteConvolution<kRadius>(kernel));
  if (has_small_wholes(kernel)) return run(OrderedConvolution<int, kRadius, kChannels>(kernel));
  return run(OrderedConvolution<double, kRadius, kChannels>(kernel));
}

template <int kChannels>
DeviceImagePtr convolve(Stream& stream, const TilePass& pass, const Convolution& kernel) {
  switch (pass.radius) {
    case 1: return convolve<1, kChannels>(stream, pass, kernel);
    case 2: return convolve<2, kChannels>(stream, pass, kernel);
    case 3: return convolve<3, kChannels>(stream, pass, kernel);
    default: return nullptr;
  }
}

}  // namespace

bool has_small_wholes(const Convolution& kernel) {
  return std::ranges::all_of(kernel.weights, [](double weight) {
    return weight == std::trunc(weight) && std::abs(weight) < 1 << 16;
  });
}

DeviceImagePtr convolve_in_swaths(Stream& stream, const TilePass& pass, const Convolution& kernel) {
  if (!has_modest_gain(kernel)) return nullptr;
  if (suits_swaths(pass)) return convolve<1>(stream, pass, kernel);
  // An RGB row is reflected only once at its ends, so it must be longer than the radius.
  if (suits_swaths(pass, 3) && pass.result.width > pass.radius)
    return convolve<3>(stream, pass, kernel);
  return nullptr;
}

}  // namespace cytomill::gpu
