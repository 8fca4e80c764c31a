#pragma once

// What back ends need of the region steps' arguments.

#include "core/math/regions.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

MergeRule merge_rule(const Arguments& arguments);

}  // namespace cytomill
