#include "pipeline/recipes/recipes.h"

#include "core/base/refuse.h"
#include "core/base/text.h"
#include "pipeline/language/parser.h"

namespace cytomill {
namespace {

Recipe recipe(const char* name, const char* text) {
  return {name, text, parse_pipeline(text)};
}

}  // namespace

const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> all = {
#include "recipe_list.inc"
  };
  return all;
}

const Recipe& find_recipe(std::string_view name) {
  const std::string wanted = lowercase(name);
  std::vector<std::string> known;
  for (const Recipe& candidate : recipes()) {
    if (candidate.name == wanted) return candidate;
    known.push_back(candidate.name);
  }
  refuse("there is no recipe called {}{}", quote(name), spelling_advice(name, known));
}

}  // namespace cytomill
