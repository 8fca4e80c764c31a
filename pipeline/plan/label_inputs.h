#pragma once

// A label image from another tool arrives as an ordinary image. Whether it is read as labels
// follows from the steps that it goes to.

#include <cstddef>
#include <functional>
#include <vector>

#include "pipeline/language/program.h"

namespace cytomill {

// How one of a program's inputs is decoded.
struct InputReading {
  std::size_t given;  // Which of the request's inputs it is.
  bool as_labels;
};

// Decides which inputs are read as labels: those that go to a step which takes labels, and for
// which `can_be_labels` is true. If other steps read the same input as an image, its labels become
// a further input, after the request's own. Returns how each input of the changed program is read.
std::vector<InputReading> route_label_inputs(Program& program,
                                             const std::function<bool(std::size_t)>& can_be_labels);

}  // namespace cytomill
