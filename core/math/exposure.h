#pragma once

// How expose chooses the levels that become black and white, from two percentiles.

#include <cstdint>

#include "core/math/color.h"
#include "core/math/host_device.h"
#include "core/math/pixel.h"

namespace cytomill {

struct Exposure {
  enum class Light : std::uint8_t {
    kAny,          // The percentiles' values are used as they are, as in normalize.
    kTransmitted,  // White is the top of the camera's range.
    kEmitted,
  };

  // With fewer whole levels than this from black to white, rounding would look like objects.
  static constexpr double kLeastIntegerRange = 32;

  Light light = Light::kAny;
  bool is_integer = false;

  // `found` has the percentiles' values in a and b.
  [[nodiscard]] CYTOMILL_HOST_DEVICE Triple black_and_white(Triple found) const {
    if (light == Light::kEmitted && is_integer)
      return {found.a, greater(found.b, found.a + kLeastIntegerRange), 0};
    if (light != Light::kTransmitted) return found;
    // Resampling may overshoot the top a little.
    double white = is_integer ? 256 : 1;
    while (1.1 * white < found.b) white *= 4;
    return {0, white >= 256 ? white - 1 : white, 0};
  }
};

}  // namespace cytomill
