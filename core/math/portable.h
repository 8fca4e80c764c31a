#pragma once

// Functions that libm has too, but these use only operations that IEEE 754 fixes, so they give the
// same bits on every CPU and GPU. Each is good to a few units in the last place.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>

#include "core/math/host_device.h"

namespace cytomill {

// std::bit_cast, which device code cannot call.
template <class To, class From>
CYTOMILL_HOST_DEVICE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

// A double near this has no fraction, and its low bits count in ones.
inline constexpr double kNoFraction = 0x1.8p52;

// Rounds to a whole number, with ties going to even, for magnitudes under 2^51.
CYTOMILL_HOST_DEVICE inline double round_to_even(double value) {
  return (value + kNoFraction) - kNoFraction;
}

CYTOMILL_HOST_DEVICE inline double to_double(__uint128_t value) {
  return static_cast<double>(static_cast<std::uint64_t>(value >> 64)) * 0x1p64 +
         static_cast<double>(static_cast<std::uint64_t>(value));
}

// 2 to the power of an exponent from -1022 to 1023.
CYTOMILL_HOST_DEVICE inline double power_of_two(int exponent) {
  return same_bits<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

// first + x * (second + x * ...)
template <class... Rest>
CYTOMILL_HOST_DEVICE double polynomial(double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

// e to the power of x, for x up to 700.
CYTOMILL_HOST_DEVICE inline double portable_exp(double x) {
  // ln 2, split so that a multiple of the first part is exact.
  constexpr double kLn2Head = 45426.0 / 65536;
  constexpr double kLn2Tail = 0x1.7f7d1cf79abcap-20;
  if (x < -700) return 0;
  const double doublings = round_to_even(x * std::numbers::log2e);
  const double rest = (x - doublings * kLn2Head) - doublings * kLn2Tail;
  return power_of_two(static_cast<int>(doublings)) *
         polynomial(rest, 1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                    1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600,
                    1.0 / 6227020800);
}

// The natural logarithm of a normal number above 0.
CYTOMILL_HOST_DEVICE inline double portable_log(double x) {
  const int exponent =
      static_cast<int>(same_bits<std::uint64_t>(x * std::numbers::sqrt2) >> 52) - 1023;
  const double near_one = x * power_of_two(-exponent);
  const double s = (near_one - 1) / (near_one + 1);
  return exponent * std::numbers::ln2 + s * polynomial(s * s, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7,
                                                       2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15,
                                                       2.0 / 17, 2.0 / 19);
}

// atan2 in degrees, and 0 at the origin. It is exact along the axes.
CYTOMILL_HOST_DEVICE inline double portable_degrees(double y, double x) {
  if (y == 0) return x < 0 ? 180 : 0;
  const bool is_steep = fabs(y) > fabs(x);
  // Three halvings of the angle leave a slope under 0.1.
  double slope = is_steep ? fabs(x / y) : fabs(y / x);
  for (int i = 0; i < 3; ++i) slope /= 1 + sqrt(1 + slope * slope);
  double angle = (8 * 180 * std::numbers::inv_pi) * slope *
                 polynomial(slope * slope, 1.0, -1.0 / 3, 1.0 / 5, -1.0 / 7, 1.0 / 9, -1.0 / 11,
                            1.0 / 13, -1.0 / 15);
  if (is_steep) angle = 90 - angle;
  if (x < 0) angle = 180 - angle;
  return y < 0 ? -angle : angle;
}

// pow(), for a base above 0.
CYTOMILL_HOST_DEVICE CYTOMILL_OUT_OF_LINE inline double portable_pow(double base, double exponent) {
  return portable_exp(exponent * portable_log(base));
}

}  // namespace cytomill
