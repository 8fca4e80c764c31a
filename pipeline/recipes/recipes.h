#pragma once

// The built-in recipes.

#include <string>
#include <string_view>
#include <vector>

#include "pipeline/language/syntax.h"

namespace cytomill {

// A file of pipeline/recipes/, built into the program.
struct Recipe {
  std::string name;
  std::string text;
  PipelineSyntax pipeline;
};

const std::vector<Recipe>& recipes();

// Refuses an unknown name.
const Recipe& find_recipe(std::string_view name);

}  // namespace cytomill
