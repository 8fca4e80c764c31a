#pragma once

#include <memory>

#include "pipeline/execute/backend.h"

namespace cytomill {

// Every step as plain single-threaded C++: the definition that other back ends must match.
std::unique_ptr<Backend> make_reference_backend();

}  // namespace cytomill
