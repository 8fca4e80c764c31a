// Plain loops, which the compiler vectorises for each target. They treat a row of colours as a row
// of numbers, in which a pixel's neighbour is three places away.

#include "cpu/simd/regions.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/regions.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cytomill::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int kPiece = 256;

HWY_FLATTEN void find_colors(const float* HWY_RESTRICT rgb, double gain, int width,
                             FixedColor* HWY_RESTRICT colors) {
  for (std::ptrdiff_t x = 0; x < width; ++x) {
    const FixedColor color = FixedColor::of(rgb + 3 * x, 3, gain);
    for (int i = 0; i < 3; ++i) colors[x].parts[i] = color.parts[i];
  }
}

// Three rows from one pixel on. Repeating the border changes neither formula below.
struct Around {
  const std::int32_t* rows[3];

  Around(const Colors& colors, Point p) {
    for (int j = 0; j < 3; ++j) rows[j] = colors[replicate(p.y + j - 1, colors.height)][p.x].parts;
  }

  // `place` counts through the nine pixels in raster order.
  [[nodiscard]] std::int32_t at(int place, std::ptrdiff_t i) const {
    return rows[place / 3][i + 3 * (place % 3 - 1)];
  }
};

// As roughness(), away from the row's ends.
HWY_FLATTEN void roughness_inside(const Around around, int count, float* HWY_RESTRICT results) {
  double deviations[3 * kPiece];
  for (int i = 0; i < 3 * count; ++i) {
    std::int64_t sum = 0;
    std::int64_t squares = 0;
    for (int place = 0; place < 9; ++place) {
      const std::int64_t level = around.at(place, i);
      sum += level;
      squares += level * level;
    }
    deviations[i] = std::sqrt(static_cast<double>(9 * squares - sum * sum));
  }
  for (std::ptrdiff_t x = 0; x < count; ++x) {
    const double* own = deviations + 3 * x;
    results[x] = static_cast<float>(own[0] + own[1] + own[2]);
  }
}

float find_roughness(const Colors& colors, int y, float* results) {
  const int last = colors.width - 1;
  for (int x = 1; x < last; x += kPiece) {
    roughness_inside(Around(colors, {x, y}), std::min(kPiece, last - x), results + x);
  }
  for (const int x : {0, last}) results[x] = roughness(colors, {x, y});
  // Floats that are not negative sort as their bits do, and integers' maximum vectorises.
  std::int32_t highest = 0;
  for (int x = 0; x <= last; ++x) highest = greater(highest, same_bits<std::int32_t>(results[x]));
  return same_bits<float>(highest);
}

void to_similarity(float roughest, int width, float* row) {
  for (int x = 0; x < width; ++x) row[x] = similarity(row[x], roughest);
}

// As is_like_its_neighbors(), away from the row's ends.
HWY_FLATTEN void likeness_inside(const Around around, int count, double distance,
                                 std::uint8_t* HWY_RESTRICT flags) {
  double levels[3][3][kPiece + 2];  // By row, channel and pixel.
  for (int j = 0; j < 3; ++j) {
    for (std::ptrdiff_t x = 0; x < count + 2; ++x) {
      for (int i = 0; i < 3; ++i) levels[j][i][x] = around.at(3 * j, 3 * x + i);
    }
  }
  for (int x = 0; x < count; ++x) {
    const auto color = [&](int j, int offset) {
      return Triple{levels[j][0][x + offset], levels[j][1][x + offset], levels[j][2][x + offset]};
    };
    const Triple own = color(1, 1);
    const auto widest_in = [&](int j) {
      return greater(greater(squared_gap(own, color(j, 0)), squared_gap(own, color(j, 1))),
                     squared_gap(own, color(j, 2)));
    };
    const double widest = greater(greater(widest_in(0), widest_in(1)), widest_in(2));
    flags[x] = std::sqrt(widest) < distance * std::sqrt(dot(own, own)) ? 1 : 0;
  }
}

void find_seeds(const Colors& colors, int y, const float* HWY_RESTRICT similarities, double level,
                double distance, std::uint8_t* HWY_RESTRICT flags) {
  const int last = colors.width - 1;
  for (int x = 1; x < last; x += kPiece) {
    likeness_inside(Around(colors, {x, y}), std::min(kPiece, last - x), distance, flags + x);
  }
  for (const int x : {0, last}) flags[x] = is_like_its_neighbors(colors, {x, y}, distance) ? 1 : 0;
  for (int x = 0; x <= last; ++x) flags[x] &= similarities[x] > level ? 1 : 0;
}

const RegionKernels* region_kernels() {
  static constexpr RegionKernels kKernels = {find_colors, find_roughness, to_similarity,
                                             find_seeds};
  return &kKernels;
}

}  // namespace
}  // namespace cytomill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cytomill::cpu::simd {

HWY_EXPORT(region_kernels);

const RegionKernels& regions() {
  return *HWY_DYNAMIC_DISPATCH(region_kernels)();
}

}  // namespace cytomill::cpu::simd
#endif
