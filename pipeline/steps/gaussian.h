#pragma once

// The kernel that the step gaussian uses.

#include <vector>

#include "core/image/shape.h"
#include "core/math/pixel.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

inline constexpr int kMaxGaussianRadius = 400;

int gaussian_radius(const Arguments& arguments, Type type);

// All 2 * radius + 1 taps, for Smoothing<Sample>. They are symmetric.
template <class Sample>
std::vector<typename Smoothing<Sample>::Tap> gaussian_taps(const Arguments& arguments);

}  // namespace cytomill
