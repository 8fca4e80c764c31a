#pragma once

// The back end that defines every step, in plain single-threaded C++. The others must match it bit
// for bit.

#include <memory>

#include "pipeline/execute/backend.h"

namespace cytomill {

// Every step as plain single-threaded C++: the definition that other back ends must match.
std::unique_ptr<Backend> make_reference_backend();

// The steps that it has a function for. A test holds them against the catalogue.
std::vector<std::string> reference_step_names();

}  // namespace cytomill
