#pragma once

// Sums of floats with no rounding at all, so that neither the order of the terms nor the way in
// which threads or tiles share them can show in a result.

#include <cstdint>
#include <type_traits>

#include "core/math/host_device.h"
#include "core/math/pixel.h"
#include "core/math/portable.h"

namespace cytomill {

// A fixed-point number in base 2^32, whose unit is 2^-kFractionBits. A digit has room for 2^30
// additions between calls of carry(). Two sums can be joined by adding their digits.
template <int kDigitCount, int kFractionBits>
struct WideNumber {
  static constexpr int kDigits = kDigitCount;
  static constexpr std::int64_t kBase = std::int64_t{1} << 32;

  std::int64_t digits[kDigits];

  // Adds value * 2^exponent.
  CYTOMILL_HOST_DEVICE void add(std::int64_t value, int exponent) {
    const int index = (exponent + kFractionBits) / 32;
    const std::int64_t factor = std::int64_t{1} << (exponent + kFractionBits) % 32;
    const std::int64_t low = (value & (kBase - 1)) * factor;
    const std::int64_t high = (value >> 32) * factor;
    digits[index] += low & (kBase - 1);
    digits[index + 1] += (low >> 32) + (high & (kBase - 1));
    digits[index + 2] += high >> 32;
  }

  // Afterwards every digit but the last, which holds the sign, is from 0 to kBase - 1.
  CYTOMILL_HOST_DEVICE void carry() {
    for (int i = 0; i + 1 < kDigits; ++i) {
      digits[i + 1] += digits[i] >> 32;
      digits[i] &= kBase - 1;
    }
  }

  // Makes the number positive and carries. True if it was negative.
  CYTOMILL_HOST_DEVICE bool drop_sign() {
    carry();
    if (digits[kDigits - 1] >= 0) return false;
    for (std::int64_t& digit : digits) digit = -digit;
    carry();
    return true;
  }

  // Exact if a double can hold it, and else within one unit in the last place.
  [[nodiscard]] CYTOMILL_HOST_DEVICE double value() const {
    WideNumber size = *this;
    const bool negative = size.drop_sign();
    double units = 0;
    for (int i = kDigits - 1; i >= 0; --i) {
      units = units * kBase + static_cast<double>(size.digits[i]);
    }
    return (negative ? -units : units) * power_of_two(-kFractionBits);
  }
};

// A float as mantissa * 2^exponent.
struct FloatParts {
  std::int64_t mantissa;
  int exponent;

  CYTOMILL_HOST_DEVICE explicit FloatParts(float value) {
    const auto bits = same_bits<std::uint32_t>(value);
    const int biased = static_cast<int>(bits >> 23 & 0xFFU);
    const std::int64_t size = (bits & 0x7FFFFFU) | (biased > 0 ? 0x800000U : 0U);
    mantissa = (bits >> 31) != 0 ? -size : size;
    exponent = greater(biased, 1) - 150;
  }
};

// Exact sums of floats, and of their squares. Each has room for 2^32 terms of any size, and
// SquareSum also for that sum times their number.
using FloatSum = WideNumber<10, 149>;
using SquareSum = WideNumber<20, 298>;

// A sum over a window that moves: samples enter at one end, and leave at the other.
template <class Sample>
struct RunningSum {
  std::uint64_t sum;

  CYTOMILL_HOST_DEVICE void enter(Sample sample) { sum += sample; }
  CYTOMILL_HOST_DEVICE void leave(Sample sample) { sum -= sample; }
};

template <>
struct RunningSum<float> {
  FloatSum sum;

  CYTOMILL_HOST_DEVICE void enter(float sample) {
    const FloatParts parts(sample);
    sum.add(parts.mantissa, parts.exponent);
  }
  CYTOMILL_HOST_DEVICE void leave(float sample) { enter(-sample); }
};

// The box filter: down the columns into `Partial`, and then along the rows. Integers are rounded
// once, at the end, and the area is odd, so there are no ties. Floats are rounded after each pass.
template <class Sample>
struct BoxMean {
  using Partial = std::conditional_t<std::is_floating_point_v<Sample>, float, std::uint32_t>;

  int radius;

  [[nodiscard]] CYTOMILL_HOST_DEVICE Partial partial(const RunningSum<Sample>& column) const {
    if constexpr (std::is_floating_point_v<Sample>) {
      return to_sample<float>(column.sum.value() / (2 * radius + 1));
    } else {
      return static_cast<Partial>(column.sum);
    }
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE Sample result(const RunningSum<Partial>& row) const {
    if constexpr (std::is_floating_point_v<Sample>) {
      return partial(row);
    } else {
      const double side = 2 * radius + 1;
      return to_sample<Sample>(static_cast<double>(row.sum) * (1 / (side * side)));
    }
  }
};

// The sums and extremes of some samples, from which their mean, variance and range follow. All
// zeros is the empty set.
struct Moments {
  FloatSum sum;
  SquareSum squares;
  std::uint32_t highest_key;
  std::uint32_t lowest_key_inverted;

  CYTOMILL_HOST_DEVICE void add(float term) {
    const FloatParts parts(term);
    sum.add(parts.mantissa, parts.exponent);
    squares.add(parts.mantissa * parts.mantissa, 2 * parts.exponent);
    widen(term);
  }

  CYTOMILL_HOST_DEVICE void widen(float term) {
    highest_key = greater(highest_key, sort_key(term));
    lowest_key_inverted = greater(lowest_key_inverted, ~sort_key(term));
  }

  CYTOMILL_HOST_DEVICE void carry() {
    sum.carry();
    squares.carry();
  }

  [[nodiscard]] CYTOMILL_HOST_DEVICE double lowest() const {
    return from_sort_key<float>(~lowest_key_inverted);
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE double highest() const {
    return from_sort_key<float>(highest_key);
  }
  // The variance of the `count` samples themselves, dividing by their number. count * squares -
  // sum^2 is worked out exactly, because in doubles a small spread about a large mean would cancel
  // away.
  [[nodiscard]] CYTOMILL_HOST_DEVICE CYTOMILL_OUT_OF_LINE double variance(
      std::int64_t count) const {
    FloatSum total = sum;
    total.drop_sign();
    SquareSum square_total = squares;
    square_total.carry();

    SquareSum spread{};
    const auto add_product = [&](int digit, std::uint64_t a, std::uint64_t b, int sign) {
      spread.digits[digit] += sign * static_cast<std::int64_t>(a * b % SquareSum::kBase);
      spread.digits[digit + 1] += sign * static_cast<std::int64_t>(a * b / SquareSum::kBase);
    };
    for (int i = 0; i + 1 < SquareSum::kDigits; ++i) {
      add_product(i, square_total.digits[i], count % SquareSum::kBase, 1);
      // Only a whole slide has this many terms.
      if (count >= SquareSum::kBase && i + 2 < SquareSum::kDigits) {
        add_product(i + 1, square_total.digits[i], count / SquareSum::kBase, 1);
      }
    }
    for (int i = 0; i < FloatSum::kDigits; ++i) {
      for (int j = 0; j < FloatSum::kDigits; ++j) {
        add_product(i + j, total.digits[i], total.digits[j], -1);
      }
    }
    return spread.value() / static_cast<double>(count) / static_cast<double>(count);
  }
};

}  // namespace cytomill
