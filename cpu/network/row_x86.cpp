// The convolution kernel for x86, which the build compiles three times: for AVX2, and with VNNI in
// 256 and 512 bits. Highway 1.0 has no operation for the instructions that matter here.
//
// A group of pixels keeps its sums in registers. For each step, a pixel's four inputs are broadcast
// and multiplied with the weights of all 16 outputs.

#include <immintrin.h>

#include <cstring>

#include "cpu/network/row_kernels.h"

namespace cytomill::cpu {
namespace {

constexpr int kPixelBytes = 16;

#ifdef __AVX512VNNI__
constexpr int kLanes = 16;
constexpr int kGroup = 12;
#else
constexpr int kLanes = 8;
constexpr int kGroup = 5;
#endif
constexpr int kVectors = kStepOutputs / kLanes;
static_assert(kRowMultiple % kGroup == 0);

using Integers = std::int32_t __attribute__((vector_size(4 * kLanes)));
using Floats = float __attribute__((vector_size(4 * kLanes)));

template <class Value>
Value load(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

// Adds, to each lane, the products of four unsigned inputs and its four signed weights.
Integers add_products(Integers sums, std::int32_t inputs, Integers weights) {
#ifdef __AVX512VNNI__
  return Integers(_mm512_dpbusd_epi32(__m512i(sums), _mm512_set1_epi32(inputs), __m512i(weights)));
#elif defined(__AVXVNNI__)
  return Integers(
      _mm256_dpbusd_avx_epi32(__m256i(sums), _mm256_set1_epi32(inputs), __m256i(weights)));
#else
  const __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi32(inputs), __m256i(weights));
  return sums + Integers(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
#endif
}

// Does what network::requantize does. Narrowing saturates, so only the top needs a clamp here.
__m128i requantized(const Integers (&sums)[kVectors], const ConvolutionRow& row) {
  Floats levels[kVectors];
  for (int i = 0; i < kVectors; ++i) {
    levels[i] = __builtin_convertvector(sums[i], Floats) * load<Floats>(row.scales + i * kLanes);
    levels[i] = levels[i] < 255 ? levels[i] : 255;
  }
#ifdef __AVX512VNNI__
  constexpr __mmask16 kAll = 0xFFFF;
  const Integers whole = Integers(_mm512_maskz_cvtps_epi32(kAll, levels[0])) + row.zero_point;
  return _mm512_maskz_cvtusepi32_epi8(kAll, __m512i(whole > 0 ? whole : 0));
#else
  const auto whole = [&](int i) {
    return __m256i(Integers(_mm256_cvtps_epi32(levels[i])) + row.zero_point);
  };
  const __m256i words = _mm256_permute4x64_epi64(_mm256_packs_epi32(whole(0), whole(1)), 0xD8);
  return _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
#endif
}

// `row` is a copy, so that the compiler knows that the stores cannot change it.
void convolve_groups(const ConvolutionRow row) {
  for (int x = 0; x < row.pixels; x += kGroup) {
    Integers sums[kGroup][kVectors];
#pragma GCC unroll 16
    for (auto& pixel : sums) {
      for (int i = 0; i < kVectors; ++i) pixel[i] = load<Integers>(row.biases + i * kLanes);
    }
    for (int step = 0; step < row.steps; ++step) {
      const std::uint8_t* first = row.input + x * kPixelBytes + row.offsets[step];
#pragma GCC unroll 16
      for (int pixel = 0; pixel < kGroup; ++pixel) {
        const auto inputs = load<std::int32_t>(first + pixel * kPixelBytes);
        for (int i = 0; i < kVectors; ++i) {
          sums[pixel][i] = add_products(sums[pixel][i], inputs,
                                        load<Integers>(row.weights[step].by_output[i * kLanes]));
        }
      }
    }
#pragma GCC unroll 16
    for (int pixel = 0; pixel < kGroup; ++pixel) {
      const __m128i bytes = requantized(sums[pixel], row);
      if (x + pixel < row.pixels)
        std::memcpy(row.output + (x + pixel) * kPixelBytes, &bytes, sizeof(bytes));
    }
  }
}

}  // namespace

void CYTOMILL_ROW_KERNEL(const ConvolutionRow& row) {
  convolve_groups(row);
}

}  // namespace cytomill::cpu
