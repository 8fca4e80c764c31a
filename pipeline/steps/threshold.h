#pragma once

#include "core/level_math.h"
#include "pipeline/arguments.h"

namespace cytomill {

ThresholdSettings threshold_settings(const Arguments& arguments);

}  // namespace cytomill
