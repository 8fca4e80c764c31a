// Smoothing, 3x3 operators and morphology on u8, as filters for the kernel of swaths.cuh. They work
// on four pixels in each 32-bit word.

#include "gpu/kernels/filtering/swath_filters.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/kernels/filtering/swaths.cuh"
#include "gpu/kernels/filtering/tile_layout.h"

namespace cytomill::gpu {
namespace {

// A separable filter with taps of one byte, whose sum is divided and rounded half up. Nothing is
// rounded before that, so the order of the terms is free.
template <int kReach>
struct WeightedSum {
  static constexpr int kRadius = kReach;
  static constexpr int kWords = kRadius <= 2 ? 2 : 1;
  static constexpr int kRows = 16;
  static constexpr int kTaps = 2 * kRadius + 1;
  static constexpr int kHalo = divide_up(kRadius, kWordPixels);

  Rows<Pack<std::uint32_t, kWords>> result{};
  std::uint32_t taps[kTaps]{};
  // For each pixel of a word, the taps as they lie over the words around it.
  std::uint32_t laid_out[kWordPixels][2 * kHalo + 1]{};
  std::uint32_t half;
  std::uint32_t reciprocal;  // In units of 2^-32, which is exact enough for these sums.

  WeightedSum(std::span<const std::uint32_t> weights, std::uint32_t divisor)
      : half(divisor / 2), reciprocal(divide_up(std::uint64_t{1} << 32, std::uint64_t{divisor})) {
    std::copy(weights.begin(), weights.end(), taps + (kTaps - weights.size()) / 2);
    for (int pixel = 0; pixel < kWordPixels; ++pixel) {
      for (int k = 0; k < kTaps; ++k) {
        const int byte = kHalo * kWordPixels + pixel + k - kRadius;
        laid_out[pixel][byte / 4] |= taps[k] << 8 * (byte % 4);
      }
    }
  }

  template <class Row>
  [[nodiscard]] __device__ std::uint32_t along(const Row& row, int place) const {
    const int pixel = place % kWordPixels;
    const int centre = kHalo * kWordPixels + pixel;
    std::uint32_t sum = 0;
#pragma unroll
    for (int i = 0; i <= 2 * kHalo; ++i) {
      if (i < (centre - kRadius) / 4 || i > (centre + kRadius) / 4) continue;
      sum = __dp4a(row.word(place / kWordPixels + i - kHalo), laid_out[pixel][i], sum);
    }
    return sum;
  }

  template <class Swath>
  __device__ void operator()(const Swath& swath) const {
    std::uint32_t seen[kTaps][kWords * kWordPixels];
#pragma unroll
    for (int i = 0; i < kRows + 2 * kRadius; ++i) {
      const auto row = swath.row(i - kRadius);
#pragma unroll
      for (int x = 0; x < kWords * kWordPixels; ++x) seen[i % kTaps][x] = along(row, x);
      if (i < 2 * kRadius) continue;
      const auto pixel_at = [&](int x) {
        const auto at = [&](int k) { return seen[(i + 1 + k) % kTaps][x]; };
        std::uint32_t sum = half + taps[kRadius] * at(kRadius);
#pragma unroll
        for (int k = 0; k < kRadius; ++k) sum += taps[k] * (at(k) + at(kTaps - 1 - k));
        return __umulhi(sum, reciprocal);
      };
      swath.put(result, i - 2 * kRadius, pack_row<kWords>(pixel_at));
    }
  }
};

DeviceImagePtr weighted_sum(Stream& stream, const TilePass& pass,
                            std::span<const std::uint32_t> taps, std::uint32_t divisor) {
  const auto run = [&](const auto& filter) {
    return run_swaths(stream, pass.input, pass.border, filter);
  };
  if (pass.radius <= 2) return run(WeightedSum<2>(taps, divisor));
  if (pass.radius <= 4) return run(WeightedSum<4>(taps, divisor));
  return run(WeightedSum<kMaxSwathRadius>(taps, divisor));
}

template <Stencil::Kind kKind, int kSamplesInPixel>
struct ByteStencil {
  static constexpr int kChannels = kSamplesInPixel;
  static constexpr int kRadius = 1;
  static constexpr int kWords = 2;
  static constexpr int kRows = 8;

  int weight;
  Rows<Pack<std::uint32_t, kWords>> result{};

  template <class Swath>
  __device__ void operator()(const Swath& swath) const {
    typename Swath::Row rows[kRows + 2];
#pragma unroll
    for (int i = 0; i < kRows + 2; ++i) rows[i] = swath.row(i - 1);
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      const auto pixel_at = [&](int x) {
        const auto three = [x](const auto& row) {
          return Neighbourhood<int>::Row{row[x - kChannels], row[x], row[x + kChannels]};
        };
        return of({three(rows[y]), three(rows[y + 1]), three(rows[y + 2])});
      };
      swath.put(result, y, pack_row<kWords>(pixel_at));
    }
  }

  [[nodiscard]] __device__ std::uint32_t of(const Neighbourhood<int>& around) const {
    std::uint32_t value = 0;
    Stencil{kKind, false, weight}.with_formula<std::uint8_t>(
        [&](const auto& formula) { value = static_cast<std::uint32_t>(formula(around)); });
    return value;
  }
};

template <int kChannels>
DeviceImagePtr byte_stencil(Stream& stream, const TilePass& pass, const Stencil& stencil) {
  using enum Stencil::Kind;
  const auto run = [&](const auto& filter) {
    return run_swaths(stream, pass.input, pass.border, filter);
  };
  switch (stencil.kind) {
    case kLaplacian4: return run(ByteStencil<kLaplacian4, kChannels>{});
    case kLaplacian8: return run(ByteStencil<kLaplacian8, kChannels>{});
    case kRoberts: return run(ByteStencil<kRoberts, kChannels>{});
    case kSlope: return run(ByteStencil<kSlope, kChannels>{stencil.weight});
    default: return nullptr;
  }
}

// The highest pixel under a square. Two pixels go in each instruction, as the high bytes of a
// word's halves, and the low bytes cannot change which is higher.
template <int kReach>
struct Highest {
  static constexpr int kRadius = kReach;
  static constexpr int kWords = kRadius <= 2 ? 2 : 1;
  static constexpr int kRows = kRadius == 1 ? 8 : 16;
  static constexpr int kSide = 2 * kRadius + 1;

  std::uint32_t flip;  // All ones turns it into the lowest.
  Rows<Pack<std::uint32_t, kWords>> result{};

  template <class Swath>
  __device__ void operator()(const Swath& swath) const {
    std::uint32_t seen[kSide][kWords][2];
#pragma unroll
    for (int i = 0; i < kRows + 2 * kRadius; ++i) {
      auto row = swath.row(i - kRadius);
#pragma unroll
      for (std::uint32_t& word : row.words) word ^= flip;
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        const int x = word * kWordPixels;
        std::uint32_t common = row.pair(x + kRadius);
#pragma unroll
        for (int dx = 1 - kRadius; dx < kRadius; ++dx) common = __vmaxu2(common, row.pair(x + dx));
        seen[i % kSide][word][0] = __vmaxu2(common, row.pair(x - kRadius));
        seen[i % kSide][word][1] = __vmaxu2(common, row.pair(x + kRadius + 1));
      }
      if (i < 2 * kRadius) continue;
      Pack<std::uint32_t, kWords> words;
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        std::uint32_t even = seen[0][word][0];
        std::uint32_t odd = seen[0][word][1];
#pragma unroll
        for (int k = 1; k < kSide; k += 2) {
          even = __vimax3_u16x2(even, seen[k][word][0], seen[k + 1][word][0]);
          odd = __vimax3_u16x2(odd, seen[k][word][1], seen[k + 1][word][1]);
        }
        words.samples[word] = __byte_perm(even, odd, 0x7351) ^ flip;
      }
      swath.put(result, i - 2 * kRadius, words);
    }
  }
};

// Takes the longest radius that has a kernel off `radius`.
DeviceImagePtr widen(Stream& stream, const DeviceImage& image, std::uint32_t flip, int& radius) {
  const auto run = [&]<class Filter>(const Filter& filter) {
    radius -= Filter::kRadius;
    return run_swaths(stream, image, Border::kReplicate, filter);
  };
  if (radius >= kMaxSwathRadius) return run(Highest<kMaxSwathRadius>{flip});
  if (radius >= 4) return run(Highest<4>{flip});
  return radius >= 2 ? run(Highest<2>{flip}) : run(Highest<1>{flip});
}

}  // namespace

DeviceImagePtr smooth_in_swaths(Stream& stream, const TilePass& pass,
                                std::span<const std::uint32_t> taps) {
  if (!suits_swaths(pass) || std::ranges::max(taps) > UINT8_MAX) return nullptr;
  return weighted_sum(stream, pass, taps, 1U << 2 * Smoothing<std::uint8_t>::kFractionBits);
}

DeviceImagePtr mean_in_swaths(Stream& stream, const TilePass& pass) {
  if (!suits_swaths(pass) || pass.radius == 0) return nullptr;
  const std::vector<std::uint32_t> ones(2 * pass.radius + 1, 1);
  return weighted_sum(stream, pass, ones, ones.size() * ones.size());
}

DeviceImagePtr stencil_in_swaths(Stream& stream, const TilePass& pass, const Stencil& stencil) {
  if (suits_swaths(pass, 3)) return byte_stencil<3>(stream, pass, stencil);
  return suits_swaths(pass) ? byte_stencil<1>(stream, pass, stencil) : nullptr;
}

// Squares add up, so a larger one is several passes.
DeviceImagePtr extreme_in_swaths(Stream& stream, const TilePass& pass, Extreme extreme) {
  constexpr int kLongestRadius = 4 * kMaxSwathRadius;
  const bool is_mask = pass.input.shape.type == Type::kMask;
  const bool is_mapped = pass.after.count > 0 || pass.result.type == Type::kMask;
  // For the smallest square, a tile's one kernel beats separate ones for the point steps.
  const int shortest_radius = is_mask || is_mapped ? 2 : 1;
  if (!suits_swaths(as_samples(pass.input.shape)) || pass.before.count > 0 ||
      pass.radius < shortest_radius || pass.radius > kLongestRadius) {
    return nullptr;
  }
  DeviceImagePtr result = is_mask ? map_pixels(stream, pass.input, {}, Type::kU8) : nullptr;
  for (int left = pass.radius; left > 0;) {
    result =
        widen(stream, result ? *result : pass.input, extreme == Extreme::kLowest ? ~0U : 0, left);
  }
  if (!is_mapped) return result;
  return map_pixels(stream, *result, pass.after, pass.after.result_for(pass.result).type);
}

}  // namespace cytomill::gpu
