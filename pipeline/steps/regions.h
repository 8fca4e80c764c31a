#pragma once

#include "core/math/regions.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

MergeRule merge_rule(const Arguments& arguments);

}  // namespace cytomill
