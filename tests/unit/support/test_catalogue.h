#pragma once

#include <string>

#include "pipeline/language/program.h"

namespace cytomill::test {

// Compiles against the real steps and some made-up ones, which have every kind of parameter, input
// and result that the language allows for.
Program compile_text(const std::string& text, const CompileOptions& options = {});

}  // namespace cytomill::test
