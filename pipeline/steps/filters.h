#pragma once

#include <vector>

#include "core/pixel_math.h"
#include "pipeline/catalogue.h"

namespace cytomill {

inline constexpr int kMaxGaussianRadius = 400;

std::vector<StepSpec> filter_steps();

int gaussian_radius(const Arguments& arguments, Type type);

// All 2 * radius + 1 taps, for Smoothing<Sample>. They are symmetric.
template <class Sample>
std::vector<typename Smoothing<Sample>::Tap> gaussian_taps(const Arguments& arguments);

}  // namespace cytomill
