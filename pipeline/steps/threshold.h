#pragma once

// What back ends need of the arguments of threshold.

#include "core/math/histogram.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

ThresholdSettings threshold_settings(const Arguments& arguments);

}  // namespace cytomill
