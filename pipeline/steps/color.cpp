#include "pipeline/steps/color.h"

namespace cytomill {
namespace {

StepSpec gray() {
  return {
      .name = "gray",
      .aliases = {"grey"},
      .family = "color",
      .help = "Turns RGB into its BT.601 luma. One channel passes through.",
      .accepts = Accepts::any_image(),
      .result = [](const Shape& input, const Arguments&) { return input.plane(input.type); },
      .reach = [](const Shape&, const Arguments&) { return 0; },
      .examples = {""},
  };
}

}  // namespace

std::vector<StepSpec> color_steps() {
  return {gray()};
}

}  // namespace cytomill
