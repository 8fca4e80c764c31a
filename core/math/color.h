#pragma once

// Colour spaces and optical density, which every back end shares. RGB runs from 0 to 255.

#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/math/host_device.h"
#include "core/math/pixel.h"
#include "core/math/portable.h"

namespace cytomill {

struct Triple {
  double a;
  double b;
  double c;
};

CYTOMILL_HOST_DEVICE constexpr double dot(Triple u, Triple v) {
  return u.a * v.a + u.b * v.b + u.c * v.c;
}

CYTOMILL_HOST_DEVICE constexpr Triple cross(Triple u, Triple v) {
  return {u.b * v.c - u.c * v.b, u.c * v.a - u.a * v.c, u.a * v.b - u.b * v.a};
}

CYTOMILL_HOST_DEVICE constexpr Triple scaled(Triple u, double factor) {
  return {u.a * factor, u.b * factor, u.c * factor};
}

// A 3x3 matrix, by rows.
struct Basis {
  Triple a;
  Triple b;
  Triple c;

  [[nodiscard]] CYTOMILL_HOST_DEVICE constexpr Triple times(Triple v) const {
    return {dot(a, v), dot(b, v), dot(c, v)};
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE constexpr double determinant() const {
    return dot(a, cross(b, c));
  }
  // The inverse transposed: the dot product of its row i with a mixture of this matrix's rows is
  // how much of row i the mixture holds.
  [[nodiscard]] CYTOMILL_HOST_DEVICE constexpr Basis dual() const {
    const double factor = 1 / determinant();
    return {scaled(cross(b, c), factor), scaled(cross(c, a), factor), scaled(cross(a, b), factor)};
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE constexpr Basis inverse() const {
    return Basis{{a.a, b.a, c.a}, {a.b, b.b, c.b}, {a.c, b.c, c.c}}.dual();
  }
};

CYTOMILL_HOST_DEVICE constexpr Basis ycbcr_basis() {
  return {{0.257, 0.504, 0.098}, {-0.148, -0.291, 0.439}, {0.439, -0.368, -0.071}};
}

CYTOMILL_HOST_DEVICE inline Triple rgb_to_ycbcr(Triple rgb) {
  const Triple centred = ycbcr_basis().times(rgb);
  return {centred.a + 16, centred.b + 128, centred.c + 128};
}

CYTOMILL_HOST_DEVICE inline Triple ycbcr_to_rgb(Triple ycbcr) {
  constexpr Basis kInverse = ycbcr_basis().inverse();
  return kInverse.times({ycbcr.a - 16, ycbcr.b - 128, ycbcr.c - 128});
}

// From linear sRGB to XYZ, as fractions of the D65 white.
CYTOMILL_HOST_DEVICE constexpr Basis xyz_basis() {
  return {scaled({0.412453, 0.357580, 0.180423}, 1 / 0.950456),
          {0.212671, 0.715160, 0.072169},
          scaled({0.019334, 0.119193, 0.950227}, 1 / 1.088754)};
}

CYTOMILL_HOST_DEVICE inline Triple rgb_to_lab(Triple rgb) {
  const auto linear = [](double level) {
    const double unit = level * (1.0 / 255);
    return unit > 0.04045 ? portable_pow((unit + 0.055) * (1 / 1.055), 2.4) : unit * (1 / 12.92);
  };
  const auto perceived = [](double t) {
    return t > 216.0 / 24389 ? portable_pow(t, 1.0 / 3) : t * (841.0 / 108) + 4.0 / 29;
  };
  constexpr Basis kXyz = xyz_basis();
  const Triple xyz = kXyz.times({linear(rgb.a), linear(rgb.b), linear(rgb.c)});
  const double y = perceived(xyz.b);
  return {116 * y - 16, 500 * (perceived(xyz.a) - y), 200 * (y - perceived(xyz.c))};
}

// Colours outside sRGB are clipped to it.
CYTOMILL_HOST_DEVICE inline Triple lab_to_rgb(Triple lab) {
  const auto physical = [](double f) {
    return f > 6.0 / 29 ? f * f * f : (f - 4.0 / 29) * (108.0 / 841);
  };
  const auto encoded = [](double light) {
    const double unit =
        light > 0.04045 / 12.92 ? 1.055 * portable_pow(light, 1 / 2.4) - 0.055 : 12.92 * light;
    return 255 * clamped(unit, 0.0, 1.0);
  };
  constexpr Basis kInverse = xyz_basis().inverse();
  const double y = (lab.a + 16) * (1.0 / 116);
  const Triple light = kInverse.times(
      {physical(y + lab.b * (1.0 / 500)), physical(y), physical(y - lab.c * (1.0 / 200))});
  return {encoded(light.a), encoded(light.b), encoded(light.c)};
}

// Hue is in degrees, and is 0 for grey. Saturation and value run from 0 to 1.
CYTOMILL_HOST_DEVICE inline Triple rgb_to_hsv(Triple rgb) {
  const double top = greater(greater(rgb.a, rgb.b), rgb.c);
  const double spread = top - lesser(lesser(rgb.a, rgb.b), rgb.c);
  if (spread == 0) return {0, 0, top / 255};
  double sixths = 4 * spread + (rgb.a - rgb.b);
  if (top == rgb.b) sixths = 2 * spread + (rgb.c - rgb.a);
  if (top == rgb.a) sixths = (rgb.b < rgb.c ? 6 * spread : 0) + (rgb.b - rgb.c);
  return {60 * sixths / spread, top > 0 ? spread / top : 0, top / 255};
}

CYTOMILL_HOST_DEVICE inline Triple hsv_to_rgb(Triple hsv) {
  const auto channel = [hsv](double lead) {
    const double turns = lead / 6 + hsv.a * (1.0 / 360);
    const double sixths = 6 * (turns - floor(turns));
    return 255 * hsv.c * (1 - hsv.b * clamped(lesser(sixths, 4 - sixths), 0.0, 1.0));
  };
  return {channel(5), channel(3), channel(1)};
}

enum class ColorSpace : std::uint8_t { kRgb, kYcbcr, kLab, kHsv };

CYTOMILL_HOST_DEVICE CYTOMILL_OUT_OF_LINE inline Triple change_space(Triple color, ColorSpace from,
                                                                     ColorSpace to) {
  if (from == to) return color;
  if (from == ColorSpace::kYcbcr) color = ycbcr_to_rgb(color);
  if (from == ColorSpace::kLab) color = lab_to_rgb(color);
  if (from == ColorSpace::kHsv) color = hsv_to_rgb(color);
  if (to == ColorSpace::kYcbcr) return rgb_to_ycbcr(color);
  if (to == ColorSpace::kLab) return rgb_to_lab(color);
  return to == ColorSpace::kHsv ? rgb_to_hsv(color) : color;
}

CYTOMILL_HOST_DEVICE CYTOMILL_OUT_OF_LINE inline double optical_density(double level) {
  return -std::numbers::log10e * portable_log(greater(level, 1.0) / 255);
}

}  // namespace cytomill
