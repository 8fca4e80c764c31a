#pragma once

// Seeded region growing and merging, which every back end shares.

#include <cmath>
#include <cstdint>

#include "core/image/rows.h"
#include "core/math/color.h"
#include "core/math/host_device.h"
#include "core/math/pixel.h"

namespace cytomill {

// YCbCr in thousandths. That is exact for u8, and lets a region's sums be whole numbers.
struct FixedColor {
  std::int32_t parts[3];

  // `gain` brings the samples to 0..255.
  template <class Sample>
  CYTOMILL_HOST_DEVICE static FixedColor of(const Sample* pixel, int channels, double gain) {
    // Nine squares, times nine, must fit 63 bits.
    const auto fixed = [](double level) {
      return static_cast<std::int32_t>(round_to_even(clamped(1000 * level, -0x1p28, 0x1p28)));
    };
    const int step = channels / 3;
    const Triple color =
        rgb_to_ycbcr({pixel[0] * gain, pixel[step] * gain, pixel[2 * step] * gain});
    return {{fixed(color.a), fixed(color.b), fixed(color.c)}};
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE Triple value() const {
    return {1.0 * parts[0], 1.0 * parts[1], 1.0 * parts[2]};
  }
};

using Colors = Rows<const FixedColor>;

// The sums of a region's colours. All zeros is the empty region.
struct ColorSums {
  std::int64_t area;
  std::int64_t parts[3];

  CYTOMILL_HOST_DEVICE void add(const FixedColor& color) {
    ++area;
    for (int i = 0; i < 3; ++i) parts[i] += color.parts[i];
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE Triple mean() const {
    const auto part = [&](int i) {
      return static_cast<double>(parts[i]) / static_cast<double>(area);
    };
    return {part(0), part(1), part(2)};
  }
};

CYTOMILL_HOST_DEVICE inline double squared_gap(Triple u, Triple v) {
  const Triple gap = {u.a - v.a, u.b - v.b, u.c - v.c};
  return dot(gap, gap);
}

// The sum of the channels' standard deviations over 3x3 pixels, times a constant.
CYTOMILL_HOST_DEVICE inline float roughness(const Colors& colors, Point p) {
  double total = 0;
  for (int channel = 0; channel < 3; ++channel) {
    std::int64_t sum = 0;
    std::int64_t squares = 0;
    for (int i = 0; i < 9; ++i) {
      const Point q = {replicate(p.x + i % 3 - 1, colors.width),
                       replicate(p.y + i / 3 - 1, colors.height)};
      const std::int64_t level = colors[q].parts[channel];
      sum += level;
      squares += level * level;
    }
    total += sqrt(static_cast<double>(9 * squares - sum * sum));
  }
  return static_cast<float>(total);
}

CYTOMILL_HOST_DEVICE inline float similarity(float own, float roughest) {
  return roughest > 0 ? static_cast<float>(1 - double{own} / roughest) : 1;
}

CYTOMILL_HOST_DEVICE inline bool is_like_its_neighbors(const Colors& colors, Point p,
                                                       double distance) {
  const Triple own = colors[p].value();
  double widest = 0;
  for (int side = 0; side < 8; ++side) {
    const Point q = beside(p, side);
    if (colors.contains(q)) widest = greater(widest, squared_gap(own, colors[q].value()));
  }
  return sqrt(widest) < distance * sqrt(dot(own, own));
}

// Stands in the label image for a pixel that is to join a region in this round.
inline constexpr Label kJoining = ~Label{0};

// The touching region whose mean is nearest, and the lowest of equals. `sums` is by label.
CYTOMILL_HOST_DEVICE inline Label nearest_region(const Colors& colors, const Rows<Label>& labels,
                                                 const ColorSums* sums, Point p) {
  Label nearest = kJoining;
  double least = 0;
  for (int side = 0; side < 4; ++side) {
    const Point q = beside(p, side);
    const Label label = labels.contains(q) ? labels[q] : 0;
    if (label == 0 || label == kJoining || label == nearest) continue;
    const double gap = squared_gap(colors[p].value(), sums[label].mean());
    if (nearest == kJoining || gap < least || (gap == least && label < nearest)) {
      nearest = label;
      least = gap;
    }
  }
  return nearest;
}

// A neighbour that a region might join, packed so that the lowest value is the nearest in colour,
// and of equals the one with the lowest label.
using Offer = std::uint64_t;

inline constexpr Offer kNoOffer = ~Offer{0};

struct MergeRule {
  // The most rounds of merging by colour. Real images need about 10. With no limit, a row of
  // regions that each become close only once the one before has joined would take a round for each.
  static constexpr int kMostRoundsByColor = 64;

  double distance;
  std::int64_t min_area;

  // Rates the neighbour `other` as something for region `own` to join, in a round by colour or by
  // size.
  [[nodiscard]] CYTOMILL_HOST_DEVICE Offer offer(const ColorSums* sums, Label own, Label other,
                                                 bool by_size) const {
    if (by_size && sums[own].area >= min_area) return kNoOffer;
    const Triple u = sums[own].mean();
    const Triple v = sums[other].mean();
    const double gap = sqrt(squared_gap(u, v) / greater(lesser(dot(u, u), dot(v, v)), 1.0));
    if (!by_size && gap >= distance) return kNoOffer;
    return Offer{sort_key(static_cast<float>(gap))} << 32 | other;
  }
};

}  // namespace cytomill
