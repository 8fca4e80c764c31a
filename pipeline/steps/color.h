#pragma once

#include <vector>

#include "pipeline/catalogue.h"

namespace cytomill {

std::vector<StepSpec> color_steps();

}  // namespace cytomill
