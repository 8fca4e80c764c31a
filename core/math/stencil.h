#pragma once

// The 3x3 operators, which every back end shares.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/math/host_device.h"
#include "core/math/pixel.h"

namespace cytomill {

// Holds a squared Sobel gradient of `Sample`s without overflow, and exactly for integers.
template <class Sample>
using Gradient =
    std::conditional_t<std::is_floating_point_v<Sample>, double,
                       std::conditional_t<sizeof(Sample) == 1, std::int32_t, std::int64_t>>;

// One row's part in a 3x3 Sobel operator.
template <class G>
struct SobelRow {
  G difference;
  G sum;
};

template <class G>
CYTOMILL_HOST_DEVICE SobelRow<G> sobel_row(G left, G centre, G right) {
  return {right - left, (left + right) + 2 * centre};
}

template <class G>
struct Neighbourhood {
  struct Row {
    G left;
    G centre;
    G right;
  };

  Row above;
  Row level;
  Row below;

  // The 4-neighbour Laplacian, with the sign that is positive on a bright spot.
  [[nodiscard]] CYTOMILL_HOST_DEVICE G laplacian4() const {
    return 4 * level.centre - ((level.left + level.right) + (above.centre + below.centre));
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE G laplacian8() const {
    return laplacian4() +
           (4 * level.centre - ((above.left + above.right) + (below.left + below.right)));
  }

  // The middle row or column counts `weight` times: 2 for Sobel, and 1 for Prewitt.
  [[nodiscard]] CYTOMILL_HOST_DEVICE G slope_x(int weight) const {
    return ((above.right - above.left) + (below.right - below.left)) +
           weight * (level.right - level.left);
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE G slope_y(int weight) const {
    return ((below.left - above.left) + (below.right - above.right)) +
           weight * (below.centre - above.centre);
  }
};

template <class Sample, class G>
CYTOMILL_HOST_DEVICE Sample magnitude(G a, G b) {
  if constexpr (sizeof(Sample) == 1) {
    // No root of an integer this small is near enough to a half for a float to round it wrongly.
    auto root = static_cast<float>(lesser(a * a + b * b, 255 * 255));
#ifdef __CUDA_ARCH__
    // Nor for an error of a few units in its last place to matter.
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(root));
#else
    root = sqrtf(root);
#endif
    return static_cast<Sample>(same_bits<std::uint32_t>(root + 0x1p23F));
  } else {
    return to_sample<Sample>(sqrt(static_cast<double>(a * a + b * b)));
  }
}

// Converts a signed result to f32. Those of integer images are small enough to be exact.
template <class G>
CYTOMILL_HOST_DEVICE float to_float(G value) {
  return std::is_integral_v<G> ? static_cast<float>(value) : to_sample<float>(value);
}

struct Stencil {
  enum class Kind : std::uint8_t {
    kLaplacian4,
    kLaplacian8,
    kSharpen,
    kRoberts,
    kSlopeX,
    kSlopeY,
    kSlope,
  };

  Kind kind;
  bool is_signed = false;  // The result is f32, whatever the input.
  int weight = 0;          // For slopes.
  double amount = 0;       // For kSharpen.

  [[nodiscard]] Border border() const {
    return kind == Kind::kRoberts ? Border::kReplicate : Border::kReflect;
  }

  // Calls `action` with the function from a Neighbourhood to a result, so that a loop in it does
  // not choose again at each pixel.
  template <class Sample, class Action>
  CYTOMILL_HOST_DEVICE void with_formula(const Action& action) const {
    using Around = Neighbourhood<Gradient<Sample>>;
    switch (kind) {
      case Kind::kLaplacian4:
        if (is_signed) return action([](const Around& n) { return to_float(n.laplacian4()); });
        return action([](const Around& n) { return to_sample<Sample>(n.laplacian4()); });
      case Kind::kLaplacian8:
        if (is_signed) return action([](const Around& n) { return to_float(n.laplacian8()); });
        return action([](const Around& n) { return to_sample<Sample>(n.laplacian8()); });
      case Kind::kSharpen:
        return action([gain = amount](const Around& n) {
          return to_sample<Sample>(n.level.centre + gain * n.laplacian4());
        });
      case Kind::kRoberts:
        return action([](const Around& n) {
          return magnitude<Sample>(n.below.centre - n.level.right, n.below.right - n.level.centre);
        });
      case Kind::kSlopeX:
        return action([w = weight](const Around& n) { return to_float(n.slope_x(w)); });
      case Kind::kSlopeY:
        return action([w = weight](const Around& n) { return to_float(n.slope_y(w)); });
      case Kind::kSlope:
        return action([w = weight](const Around& n) {
          return magnitude<Sample>(n.slope_x(w), n.slope_y(w));
        });
    }
  }
};

}  // namespace cytomill
