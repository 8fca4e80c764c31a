#pragma once

// The rules of Canny's detector that every back end shares. On u8 they give OpenCV's result.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/math/host_device.h"
#include "core/math/stencil.h"

namespace cytomill {

// The axis along which the image changes fastest, to the nearest 45 degrees.
enum class Direction : std::uint8_t { kAcross, kDown, kDownRight, kDownLeft };

// The neighbour after a pixel in that direction is (x + step_x, y + step_y).
CYTOMILL_HOST_DEVICE inline int step_x(Direction direction) {
  if (direction == Direction::kDown) return 0;
  return direction == Direction::kDownLeft ? -1 : 1;
}
CYTOMILL_HOST_DEVICE inline int step_y(Direction direction) {
  return direction == Direction::kAcross ? 0 : 1;
}

// The tangents of 45, 22.5 and 67.5 degrees, in OpenCV's fixed point.
inline constexpr int kTan45 = 1 << 15;
inline constexpr int kTan22 = 13573;
inline constexpr int kTan67 = kTan22 + 2 * kTan45;

template <class G>
struct Slope {
  G strength;  // The L1 magnitude, or the square of the L2 magnitude.
  Direction direction;
};

template <class G>
CYTOMILL_HOST_DEVICE Slope<G> sobel_slope(SobelRow<G> above, SobelRow<G> level, SobelRow<G> below,
                                          bool l1) {
  const G dx = (above.difference + below.difference) + 2 * level.difference;
  const G dy = below.sum - above.sum;
  const G run = dx < 0 ? -dx : dx;
  const G rise = dy < 0 ? -dy : dy;
  Direction direction = (dx < 0) == (dy < 0) ? Direction::kDownRight : Direction::kDownLeft;
  if (rise * kTan45 < run * kTan22) direction = Direction::kAcross;
  if (rise * kTan45 > run * kTan67) direction = Direction::kDown;
  return {l1 ? run + rise : run * run + rise * rise, direction};
}

// Non-maximum suppression. Of two equal pixels the left or upper one survives; on a diagonal,
// neither does. Pixels outside the image have strength 0.
template <class G>
CYTOMILL_HOST_DEVICE bool is_ridge(G before, G strength, G after, Direction direction) {
  const bool wins_ties = direction == Direction::kAcross || direction == Direction::kDown;
  return strength > before && (strength > after || (wins_ties && strength == after));
}

// The arguments of canny. Each threshold is either a gradient magnitude or a ratio: `high` of the
// image's largest magnitude, and `low` of the high threshold.
struct CannySettings {
  double low = 0;
  double high = 0;
  bool low_is_ratio = false;
  bool high_is_ratio = false;
  bool l1 = false;
};

struct CannyThresholds {
  double low;
  double high;
};

CYTOMILL_HOST_DEVICE inline CannyThresholds canny_thresholds(const CannySettings& settings,
                                                             double largest_strength) {
  // IEEE 754 fixes the result of a square root, so the CPU's and the GPU's agree.
  const double largest = settings.l1 ? largest_strength : sqrt(largest_strength);
  const double high = settings.high_is_ratio ? settings.high * largest : settings.high;
  return {settings.low_is_ratio ? settings.low * high : settings.low, high};
}

// The strength that a pixel must exceed for its magnitude to exceed `threshold`.
template <class G>
CYTOMILL_HOST_DEVICE G strength_limit(double threshold, bool l1) {
  const double limit = l1 ? threshold : threshold * threshold;
  if constexpr (std::is_floating_point_v<G>) {
    return limit;
  } else {
    constexpr G kUnreachable = G{1} << (8 * sizeof(G) - 2);
    return limit < static_cast<double>(kUnreachable) ? static_cast<G>(limit) : kUnreachable;
  }
}

}  // namespace cytomill
