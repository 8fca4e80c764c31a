#include "pipeline/steps/gaussian.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/math/portable.h"

namespace cytomill {
namespace {

// 0 when it is to follow from the size.
double gaussian_sigma(const Arguments& arguments) {
  if (arguments.given("sigma")) return arguments.number("sigma");
  return arguments.given("size") ? 0 : 1;
}

int radius_for(const Arguments& arguments, bool is_u8) {
  if (arguments.given("size")) return arguments.integer("size") / 2;
  // OpenCV's rule: the kernel spans 3 sigma each way on u8, and 4 on deeper types.
  return static_cast<int>(std::lrint(gaussian_sigma(arguments) * (is_u8 ? 6 : 8) + 1)) / 2;
}

// The weights from the outermost tap to the centre. Mirrored, they add up to 1.
std::vector<double> gaussian_half(int radius, double sigma) {
  // OpenCV's kernels for sizes 1 to 9 when no sigma is given, in 256ths.
  constexpr std::array<std::array<int, 5>, 5> kSmallKernels = {
      {{256}, {64, 128}, {16, 64, 96}, {8, 28, 56, 72}, {4, 13, 30, 51, 60}}};
  std::vector<double> weights(radius + 1);
  if (sigma == 0 && radius < std::ssize(kSmallKernels)) {
    for (int i = 0; i <= radius; ++i) weights[i] = kSmallKernels[radius][i] / 256.0;
    return weights;
  }
  if (sigma == 0) sigma = 0.3 * radius + 0.5;
  double one_side = 0;
  for (int i = 0; i <= radius; ++i) {
    const double distance = radius - i;
    weights[i] = portable_exp(distance * distance * (-0.5 / (sigma * sigma)));
    if (i < radius) one_side += weights[i];
  }
  const double scale = 1 / (2 * one_side + 1);
  for (double& weight : weights) weight *= scale;
  return weights;
}

// Each tap's rounding error is carried inwards, and the centre takes what is left, so that a flat
// image stays flat.
std::vector<std::uint32_t> to_fixed_point(const std::vector<double>& half, int fraction_bits) {
  const std::uint32_t one = 1U << fraction_bits;
  std::vector<std::uint32_t> taps;
  std::uint32_t centre = one;
  double carried = 0;
  for (std::size_t i = 0; i + 1 < half.size(); ++i) {
    const double wanted = half[i] * one + carried;
    taps.push_back(static_cast<std::uint32_t>(std::lrint(wanted)));
    carried = wanted - taps.back();
    centre -= 2 * taps.back();
  }
  taps.push_back(centre);
  return taps;
}

}  // namespace

int gaussian_radius(const Arguments& arguments, Type type) {
  return radius_for(arguments, type == Type::kU8);
}

template <class Sample>
std::vector<typename Smoothing<Sample>::Tap> gaussian_taps(const Arguments& arguments) {
  const int radius = radius_for(arguments, std::is_same_v<Sample, std::uint8_t>);
  const std::vector<double> half = gaussian_half(radius, gaussian_sigma(arguments));
  std::vector<typename Smoothing<Sample>::Tap> taps;
  if constexpr (std::is_floating_point_v<Sample>) {
    for (const double weight : half) taps.push_back(static_cast<float>(weight));
  } else {
    taps = to_fixed_point(half, Smoothing<Sample>::kFractionBits);
  }
  for (int i = radius - 1; i >= 0; --i) taps.push_back(taps[i]);
  return taps;
}

template std::vector<std::uint32_t> gaussian_taps<std::uint8_t>(const Arguments&);
template std::vector<std::uint32_t> gaussian_taps<std::uint16_t>(const Arguments&);
template std::vector<float> gaussian_taps<float>(const Arguments&);

}  // namespace cytomill
