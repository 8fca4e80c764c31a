#pragma once

// What back ends and slides need of threshold.

#include <cstdint>
#include <span>

#include "core/math/histogram.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

ThresholdSettings threshold_settings(const Arguments& arguments);

// Chooses a threshold from a histogram, as ThresholdSettings::choose does. Only f32 needs `levels`.
Triple threshold_from_counts(std::span<const std::uint64_t> counts, Type type,
                             const Binning<float>& levels, const ThresholdSettings& settings);

}  // namespace cytomill
