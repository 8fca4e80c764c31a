#pragma once

#include "core/region_math.h"
#include "pipeline/arguments.h"

namespace cytomill {

MergeRule merge_rule(const Arguments& arguments);

}  // namespace cytomill
