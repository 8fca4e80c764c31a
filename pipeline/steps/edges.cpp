#include "pipeline/steps/edges.h"

#include "core/base/refuse.h"
#include "pipeline/steps/families.h"

namespace cytomill {
namespace {

StepSpec laplacian() {
  return {
      .name = "laplacian",
      .family = "edges",
      .help = "Responds to spots and thin lines in each channel: positive where they are bright.",
      .details =
          "The pixel times 8 (or 4), less its neighbours: the negative of OpenCV's sign. The "
          "border is reflected.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "neighbors",
                      .kind = ParameterKind::kChoice,
                      .help = "With 4, the diagonal neighbours are left out.",
                      .default_value = "8",
                      .choices = {"8", "4"}},
                     signed_parameter()},
      .result = f32_if_signed,
      .tiling = Tiling::local(fixed_halo<1>),
      .examples = {"", "neighbors=4", "signed=true", "neighbors=4 signed=true"},
  };
}

StepSpec roberts() {
  return {
      .name = "roberts",
      .family = "edges",
      .help = "The size of the gradient across each 2x2 block, in each channel.",
      .details =
          "`sqrt((f(x,y+1) - f(x+1,y))^2 + (f(x+1,y+1) - f(x,y))^2)`, in the input's type. "
          "The last row and column are replicated.",
      .accepts = Accepts::any_image(),
      .result = same_shape,
      .tiling = Tiling::local(fixed_halo<1>),
      .examples = {""},
  };
}

StepSpec gradient(const std::string& name, const std::string& kernel) {
  return {
      .name = name,
      .family = "edges",
      .help = fmt::format("The gradient of each channel, by the kernel {}.", kernel),
      .details =
          "The kernel is not scaled, and the border is reflected. Without an axis, the result "
          "is `sqrt(dx^2 + dy^2)` in the input's type.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "axis",
                      .kind = ParameterKind::kChoice,
                      .help =
                          "x or y gives signed f32: positive where it gets brighter to the right, "
                          "or downwards.",
                      .default_value = "both",
                      .choices = {"both", "x", "y"}}},
      .result =
          [](const Shape& input, const Arguments& arguments) {
            return arguments.word("axis") == "both" ? input : input.with(Type::kF32);
          },
      .tiling = Tiling::local(fixed_halo<1>),
      .examples = {"", "axis=x", "axis=y"},
  };
}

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
      .details =
          "Sobel with the replicated border, non-maximum suppression, two thresholds, and "
          "hysteresis along chains of any length. On u8 it equals OpenCV's `Canny`, where l2 "
          "is `L2gradient=True`.",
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
      .result = plane_of<Type::kMask>,
      // Hysteresis follows a chain of weak pixels however far it goes.
      .tiling = Tiling::reduced(Reduction::kHysteresis, fixed_halo<2>),
      .kernel_size = fixed_pixels<3>,
      .work = work_per_pixel<20>,
      .examples = {"", "low=50 high=150", "low=20.5 high=400 norm=l1", "low=0 high=0", "high=60000",
                   "high_ratio=0.8 low_ratio=0.1", "high_ratio=0.6 norm=l1"},
  };
}

}  // namespace

std::vector<StepSpec> edge_steps() {
  return {laplacian(), roberts(), gradient("sobel", "[-1 0 1; -2 0 2; -1 0 1]"),
          gradient("prewitt", "[-1 0 1; -1 0 1; -1 0 1]"), canny()};
}

Stencil edge_stencil(const std::string& step, const Arguments& arguments) {
  using Kind = Stencil::Kind;
  if (step == "roberts") return {Kind::kRoberts};
  if (step == "laplacian") {
    return {arguments.word("neighbors") == "4" ? Kind::kLaplacian4 : Kind::kLaplacian8,
            arguments.flag("signed")};
  }
  const int weight = step == "sobel" ? 2 : 1;
  if (arguments.word("axis") == "both") return {Kind::kSlope, false, weight};
  return {arguments.word("axis") == "x" ? Kind::kSlopeX : Kind::kSlopeY, true, weight};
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
