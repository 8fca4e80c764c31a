#pragma once

// Which of a pipeline's results a request for GeoJSON means.

#include <cstddef>
#include <optional>

#include "pipeline/language/program.h"
#include "pipeline/plan/plan.h"

namespace cytomill {

// The outputs that GeoJSON is made from, as indices into the list of outputs.
struct OutlineSource {
  std::size_t objects = 0;
  std::optional<std::size_t> measurements;
};

// Finds the last output that is a table of objects, and its labels, which become an output if they
// are not one.
std::optional<OutlineSource> measured_objects(Program& program);

// Finds the last output that is labels, or else a mask. Refuses a plan with neither.
OutlineSource unmeasured_objects(const Plan& plan);

// The input from which that output's pixels come, by way of each step's main input.
Slot input_behind(const Plan& plan, std::size_t output);

}  // namespace cytomill
