#pragma once

#include <span>

#include "core/object_math.h"
#include "core/table.h"
#include "pipeline/cost.h"
#include "pipeline/program.h"

namespace cytomill {

// For measure, filter and paint, which keep sums for each object.
Cost census_cost(const Step& step, bool with_thickness);

// Each is for a planned step.
Measurements measurements(const Step& step);
Criteria criteria(const Step& filter);
bool limits_perimeter(const Step& filter);

std::vector<std::string> measurement_names(const Measurements& columns);

// `cells` holds one whole column after another. A row whose area is 0 stands for a gap in the
// labels, and is left out.
Table object_table(const Measurements& columns, std::span<const double> cells);

}  // namespace cytomill
