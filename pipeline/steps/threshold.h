#pragma once

#include "core/math/histogram.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

ThresholdSettings threshold_settings(const Arguments& arguments);

// Whether it takes a level from the whole image. No number among the arguments need be known yet.
bool chooses_level(const Arguments& arguments);

}  // namespace cytomill
