#include "pipeline/steps/edges.h"

#include "core/refuse.h"

namespace cytomill {
namespace {

void check_canny(const Arguments& arguments) {
  for (const std::string threshold : {"low", "high"}) {
    if (arguments.given(threshold) && arguments.given(threshold + "_ratio")) {
      refuse("give {0} or {0}_ratio, not both", threshold);
    }
  }
  if (!arguments.given("low")) return;
  if (!arguments.given("high")) refuse("low needs high as well; or give low_ratio in its place");
  if (arguments.number("low") > arguments.number("high")) {
    refuse("low ({}) must not be above high ({})", arguments.number("low"),
           arguments.number("high"));
  }
}

StepSpec canny() {
  return {
      .name = "canny",
      .family = "edges",
      .help = "Marks thin, connected edges as a mask. It does not blur, so put gaussian first.",
      .accepts = Accepts::gray_image(),
      .parameters =
          {{.name = "low",
            .help = "An edge goes on through gradients above this; auto uses low_ratio.",
            .default_value = "auto",
            .allows_auto = true,
            .limits = {.low = 0}},
           {.name = "high",
            .help = "An edge needs one gradient above this; auto uses high_ratio.",
            .default_value = "auto",
            .allows_auto = true,
            .limits = {.low = 0}},
           {.name = "low_ratio",
            .help = "The low threshold, as a fraction of the high one.",
            .default_value = "0.4",
            .limits = {0, 1}},
           {.name = "high_ratio",
            .help = "The high threshold, as a fraction of the image's largest gradient.",
            .default_value = "0.3",
            .limits = {0, 1}},
           {.name = "norm",
            .kind = ParameterKind::kChoice,
            .help = "The gradient's magnitude: l2 is sqrt(dx^2 + dy^2), and l1 is |dx| + |dy|.",
            .default_value = "l2",
            .choices = {"l2", "l1"}}},
      .values = {{"low", "The low threshold that was used."},
                 {"high", "The high threshold that was used."}},
      .check = check_canny,
      .result = [](const Shape& input, const Arguments&) { return input.plane(Type::kMask); },
      // Hysteresis follows a chain of weak pixels however far it goes.
      .reach = [](const Shape&, const Arguments&) { return std::nullopt; },
      .examples = {"", "low=50 high=150", "low=20.5 high=400 norm=l1", "low=0 high=0", "high=60000",
                   "high_ratio=0.8 low_ratio=0.1", "high_ratio=0.6 norm=l1"},
  };
}

}  // namespace

std::vector<StepSpec> edge_steps() {
  return {canny()};
}

CannySettings canny_settings(const Arguments& arguments) {
  const bool low_is_ratio = arguments.is_auto("low");
  const bool high_is_ratio = arguments.is_auto("high");
  return {.low = arguments.number(low_is_ratio ? "low_ratio" : "low"),
          .high = arguments.number(high_is_ratio ? "high_ratio" : "high"),
          .low_is_ratio = low_is_ratio,
          .high_is_ratio = high_is_ratio,
          .l1 = arguments.word("norm") == "l1"};
}

}  // namespace cytomill
