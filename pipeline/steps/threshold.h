#pragma once

#include "core/math/histogram.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

ThresholdSettings threshold_settings(const Arguments& arguments);

}  // namespace cytomill
