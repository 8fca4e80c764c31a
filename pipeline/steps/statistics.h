#pragma once

// What back ends share of the steps stats and focus.

#include <array>
#include <cstdint>
#include <string>

#include "core/image/table.h"
#include "core/math/exact_sum.h"
#include "pipeline/language/program.h"

namespace cytomill {

// What stats and focus add up. stats puts the samples in the first. focus puts the 4-neighbour
// Laplacian there, and both of Sobel's slopes in the second, each as its signed step gives it.
using Totals = std::array<Moments, 2>;

// True for focus, and false for stats.
bool measures_sharpness(const Step& step);

// Makes the step's table of one row, whose columns are also its values.
Table statistics_table(const Step& step, const Totals& totals, std::int64_t samples);

}  // namespace cytomill
