#pragma once

#include <string>

#include "core/image/shape.h"

namespace cytomill::test {

struct RandomPipeline {
  Shape input;
  std::string text;
};

// A pipeline that the planner accepts, drawn from the catalogue, for run() of support.h. Every step
// of it is needed. A seed gives the same one with any compiler.
RandomPipeline random_pipeline(unsigned seed);

}  // namespace cytomill::test
