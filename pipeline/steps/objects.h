#pragma once

#include <span>

#include "core/image/table.h"
#include "core/math/objects.h"
#include "pipeline/language/program.h"
#include "pipeline/plan/step_cost.h"

namespace cytomill {

// The work of measure, filter or paint: the first on all pixels, and the second for each object.
double object_sums_work(const Step& step, bool with_thickness);
double measuring_work(const Step& step);

// Each is for a planned step.
Measurements measurements(const Step& step);
Criteria criteria(const Step& filter);
bool limits_perimeter(const Step& filter);

// `cells` holds one whole column after another. A row whose area is 0 stands for a gap in the
// labels, and is left out.
Table object_table(const Measurements& columns, std::span<const double> cells);

}  // namespace cytomill
