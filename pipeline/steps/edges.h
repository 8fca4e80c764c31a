#pragma once

#include <vector>

#include "core/canny_math.h"
#include "pipeline/catalogue.h"

namespace cytomill {

std::vector<StepSpec> edge_steps();

CannySettings canny_settings(const Arguments& arguments);

}  // namespace cytomill
