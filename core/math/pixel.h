#pragma once

// Per-pixel formulas that every back end shares. The build turns off the contraction of a * b + c
// on both the CPU and the GPU, so a float expression rounds the same way on each.

#include <cfloat>
#include <cstdint>
#include <type_traits>

#include "core/math/host_device.h"
#include "core/math/portable.h"

namespace cytomill {

// Maps an index to one inside the image, by repeating the edge pixel: aaa|abcd|ddd.
CYTOMILL_HOST_DEVICE inline int replicate(int index, int size) {
  if (index < 0) return 0;
  return index < size ? index : size - 1;
}

// Maps an index to one inside the image, by mirroring it as often as it takes: dcb|abcd|cba.
CYTOMILL_HOST_DEVICE inline int reflect(int index, int size) {
  if (index >= 0 && index < size) return index;
  if (size == 1) return 0;
  const int period = 2 * size - 2;
  const int folded = (index < 0 ? -index : index) % period;
  return folded < size ? folded : period - folded;
}

enum class Border : std::uint8_t { kReflect, kReplicate };

CYTOMILL_HOST_DEVICE inline int fold(int index, int size, Border border) {
  return border == Border::kReflect ? reflect(index, size) : replicate(index, size);
}

template <class T>
CYTOMILL_HOST_DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
CYTOMILL_HOST_DEVICE T greater(T a, T b) {
  return b > a ? b : a;
}

template <class T>
CYTOMILL_HOST_DEVICE T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

// Makes a float fit to be stored as a result: overflow saturates, and -0 becomes +0.
CYTOMILL_HOST_DEVICE inline float canonical(float value) {
  if (value > FLT_MAX) return FLT_MAX;
  if (value < -FLT_MAX) return -FLT_MAX;
  return value == 0 ? 0.0F : value;
}

// Turns a result into a sample: it saturates, and rounds to the nearest, with ties going to even.
template <class Sample, class Number>
CYTOMILL_HOST_DEVICE Sample to_sample(Number value) {
  constexpr Number kTop = sizeof(Sample) == 1 ? 255 : 65535;
  if constexpr (std::is_floating_point_v<Sample>) {
    // Adding 0 turns -0 into +0.
    return static_cast<float>(clamped<double>(value, -FLT_MAX, FLT_MAX)) + 0.0F;
  } else if constexpr (std::is_floating_point_v<Number>) {
    return static_cast<Sample>(round_to_even(clamped<double>(value, 0, kTop)));
  } else {
    return static_cast<Sample>(clamped<Number>(value, 0, kTop));
  }
}

// A key that sorts as its sample does, in as many bits.
template <class Sample>
CYTOMILL_HOST_DEVICE std::uint32_t sort_key(Sample sample) {
  if constexpr (std::is_floating_point_v<Sample>) {
    const auto bits = same_bits<std::uint32_t>(sample);
    return (bits >> 31) != 0 ? ~bits : bits | 1U << 31;
  } else {
    return sample;
  }
}

template <class Sample>
CYTOMILL_HOST_DEVICE Sample from_sort_key(std::uint32_t key) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return same_bits<float>((key >> 31) != 0 ? key ^ 1U << 31 : ~key);
  } else {
    return static_cast<Sample>(key);
  }
}

// The grey value of a colour, by BT.601. Integers use OpenCV's 15-bit weights, and round half up.
template <class Sample>
CYTOMILL_HOST_DEVICE Sample luma(Sample red, Sample green, Sample blue) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return canonical(0.299F * red + 0.587F * green + 0.114F * blue);
  } else {
    return static_cast<Sample>((9798U * red + 19235U * green + 3735U * blue + (1U << 14)) >> 15);
  }
}

// The arithmetic of a separable smoothing filter: along rows into `Partial`, then down columns.
// Each pass adds its terms from the first tap to the last. Integer taps add up to 2^kFractionBits,
// so the first pass is exact, and the only rounding (half up) comes at the end.
template <class Sample>
struct Smoothing {
  static constexpr int kFractionBits = 8 * sizeof(Sample);
  using Tap = std::uint32_t;
  using Partial = std::conditional_t<sizeof(Sample) == 1, std::uint16_t, std::uint32_t>;
  using Sum = std::conditional_t<sizeof(Sample) == 1, std::uint32_t, std::uint64_t>;

  CYTOMILL_HOST_DEVICE static Partial partial(Sum sum) { return static_cast<Partial>(sum); }
  CYTOMILL_HOST_DEVICE static Sample result(Sum sum) {
    return static_cast<Sample>((sum + (Sum{1} << (2 * kFractionBits - 1))) >> (2 * kFractionBits));
  }
};

template <>
struct Smoothing<float> {
  using Tap = float;
  using Partial = float;
  using Sum = float;

  CYTOMILL_HOST_DEVICE static float partial(float sum) { return canonical(sum); }
  CYTOMILL_HOST_DEVICE static float result(float sum) { return canonical(sum); }
};

}  // namespace cytomill
