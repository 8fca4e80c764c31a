#include "pipeline/steps/segmentation.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/refuse.h"
#include "pipeline/language/program.h"
#include "pipeline/steps/families.h"
#include "pipeline/steps/morphology.h"

namespace cytomill {
namespace {

ParameterSpec mask_parameter(const char* help) {
  return {.name = "mask", .kind = ParameterKind::kResult, .help = help, .accepts = Accepts::mask()};
}

StepSpec label() {
  return {
      .name = "label",
      .family = "segmentation",
      .help = "Numbers the connected parts of a mask.",
      .accepts = Accepts::mask(),
      .parameters = {{.name = "connectivity",
                      .kind = ParameterKind::kChoice,
                      .help = "With 8, pixels that touch at a corner are connected.",
                      .default_value = "8",
                      .choices = {"8", "4"}}},
      .values = {count_value()},
      .result = plane_of<Type::kLabels>,
      .tiling = Tiling::reduced(Reduction::kComponents),
      .work = work_per_pixel<20>,
      .examples = {"", "connectivity=4"},
  };
}

StepSpec fill_holes() {
  return {
      .name = "fill_holes",
      .family = "segmentation",
      .help = "Sets the background that is not 4-connected to the border.",
      .accepts = Accepts::mask(),
      .result = same_shape,
      .tiling = Tiling::reduced(Reduction::kHoles),
      .work = work_per_pixel<30>,
      .examples = {""},
  };
}

StepSpec distance() {
  return {
      .name = "distance",
      .family = "segmentation",
      .help = "Gives each pixel's exact Euclidean distance to the nearest unset one, as f32.",
      .details =
          "What lies outside the image does not count as unset. If no pixel is unset, every "
          "distance is the image's diagonal, `sqrt(width^2 + height^2)`.",
      .accepts = Accepts::mask(),
      .result = plane_of<Type::kF32>,
      .tiling = Tiling::per_clump(0),
      .work = work_per_pixel<30>,
      .examples = {""},
  };
}

double peaks_work(const Step& step) {
  if (!step.arguments.has("radius")) return 200 * pixels_of(step);
  return 30 * pixels_of(step) +
         morphology_work(step.input_shape(), disk_dilation(step.arguments.integer("radius")));
}

Tiling peaks_tiling(const Step& step) {
  const Halo halo = [](const Step& own) { return kernel_of_radius(own.arguments) / 2; };
  const std::optional<std::size_t> mask = step.operand_index("mask");
  if (!mask && step.arguments.has("radius")) return Tiling::local(halo);
  Tiling tiling = Tiling::per_clump(mask, halo);
  tiling.stays_in_clumps = true;
  return tiling;
}

StepSpec peaks() {
  return {
      .name = "peaks",
      .family = "segmentation",
      .help = "Makes a mask of the local maxima: give radius or height.",
      .details =
          "A flat top is set whole, and peaks of equal height are all kept. With `height`, the "
          "pass "
          "to a higher peak is the lowest point on the best 8-connected path to it inside the "
          "mask. "
          "A 4-connected part of the mask that would have no peak gets its highest pixels, so that "
          "no object vanishes in a watershed.",
      .accepts = Accepts::gray_image(),
      .parameters = {{.name = "radius",
                      .kind = ParameterKind::kInteger,
                      .help = "Sets the pixels that none exceeds within this disk.",
                      .limits = {0, kMaxMorphologyRadius}},
                     {.name = "height",
                      .help = "Sets the tops that stand at least this far above the pass to a "
                              "higher peak.",
                      .limits = {1e-30, kUnbounded}},
                     mask_parameter("Where peaks may lie.")},
      .check =
          [](const Arguments& arguments) {
            if (arguments.has("radius") == arguments.has("height")) {
              refuse("give either radius or height");
            }
          },
      .result = plane_of<Type::kMask>,
      .tiling = peaks_tiling,
      .kernel_size = kernel_of_radius,
      .work = peaks_work,
      .examples = {"radius=1", "radius=11 mask=other", "height=0.5", "height=127",
                   "height=20 mask=other", "height=1e30"},
  };
}

Tiling watershed_tiling(const Step& step) {
  Tiling tiling = Tiling::per_clump(step.operand_index("mask"));
  tiling.reduction = Reduction::kKeptNumbers;
  tiling.stays_in_clumps = true;
  return tiling;
}

StepSpec watershed() {
  return {
      .name = "watershed",
      .family = "segmentation",
      .help = "Floods the image from markers, to split objects that touch.",
      .details =
          "The flood is 4-connected, and leaves no dividing lines. Pixels that it does not reach "
          "are 0. A marker's pixel has its own height as its level. Any other's level is the "
          "least, "
          "over the paths from a marker, of the path's highest value. Its distance is 1 beside a "
          "lower level, and else one more than its nearest neighbour's on the same level, a "
          "marker's "
          "being 0. It takes the label of the neighbour with the lowest level and then distance; "
          "ties go up, left, right, down. So the order of visiting does not matter, and the result "
          "differs from scikit-image's only at ties.",
      .accepts = Accepts::gray_image(),
      .parameters = {{.name = "markers",
                      .kind = ParameterKind::kResult,
                      .help =
                          "Labels to flood from. Each gives one object, which takes its number.",
                      .required = true,
                      .accepts = Accepts::labels()},
                     mask_parameter("Where the flood may go. Markers outside it are ignored."),
                     {.name = "invert",
                      .kind = ParameterKind::kFlag,
                      .help = "Floods from high values down, as a distance map needs.",
                      .default_value = "false"}},
      .values = {count_value()},
      .result = plane_of<Type::kLabels>,
      .keeps_numbers_of = [](const Step& step) { return step.operand_index("markers"); },
      .tiling = watershed_tiling,
      .work = work_per_pixel<200>,
      .examples = {"markers=seeds", "markers=seeds mask=other invert=true"},
  };
}

// The tiling of a step that changes the pixels of objects, and leaves them their numbers.
Tiling reshaping_tiling(Halo halo) {
  Tiling tiling = Tiling::local(halo);
  tiling.reduction = Reduction::kKeptNumbers;
  return tiling;
}

StepSpec grow() {
  return {
      .name = "grow",
      .family = "segmentation",
      .help = "Grows objects into the background, without merging them. They keep their numbers.",
      .details =
          "Each pixel within the Euclidean distance goes to the nearest object, as in "
          "scikit-image's `expand_labels`. Ties go to the nearer column, then left, then up.",
      .accepts = Accepts::labels(),
      .parameters =
          {{.name = "distance", .help = "In pixels.", .required = true, .limits = {0, 500}}},
      .values = {count_value()},
      .result = same_shape,
      .keeps_numbers_of = main_input,
      .tiling = reshaping_tiling([](const Step& step) { return growth(step).reach; }),
      .work = [](const Step& step) { return (10 + 6 * growth(step).reach) * pixels_of(step); },
      .examples = {"distance=0", "distance=1.5", "distance=5", "distance=37"},
  };
}

StepSpec subtract_labels() {
  return {
      .name = "subtract_labels",
      .family = "segmentation",
      .help = "Takes from the objects the pixels that others cover. They keep their numbers.",
      .details = "An object that loses all its pixels leaves a gap in the numbers.",
      .accepts = Accepts::labels(),
      .parameters = {{.name = "with",
                      .kind = ParameterKind::kResult,
                      .help = "Labels or a mask of the same size.",
                      .required = true,
                      .accepts = Accepts::mask()}},
      .values = {count_value()},
      .result = same_shape,
      .keeps_numbers_of = main_input,
      .tiling = reshaping_tiling(fixed_halo<0>),
      .examples = {"with=seeds", "with=other", "with=input"},
  };
}

Shape cutout_shape(const Shape& input, const Arguments& arguments) {
  if (arguments.integer("x") >= input.width || arguments.integer("y") >= input.height) {
    refuse("the point ({}, {}) is outside the {}x{} image", arguments.integer("x"),
           arguments.integer("y"), input.width, input.height);
  }
  return input;
}

StepSpec cutout() {
  return {
      .name = "cutout",
      .family = "segmentation",
      .help = "From a mask of edges, makes a mask of the area that they enclose around a point.",
      .details =
          "A square, one pixel wider than `gap`, starts as near the point as it fits, and goes "
          "wherever it can without covering an edge. The result is what it covered, the nooks "
          "beside "
          "that, their outline, and all that lies inside. If the square gets to the border, the "
          "mask is empty, and there is a warning.",
      .accepts = Accepts::mask(),
      .parameters = {coordinate_parameter("x", "The point's column."),
                     coordinate_parameter("y", "The point's row."),
                     {.name = "gap",
                      .kind = ParameterKind::kInteger,
                      .help = "Gaps in the edges of up to this many pixels are bridged.",
                      .default_value = "2",
                      .limits = {0, 100}}},
      .values = {{"area", "How many pixels are set."}},
      .result = cutout_shape,
      .tiling = Tiling::whole_image(),
      .kernel_size = [](const Arguments& arguments) { return arguments.integer("gap") + 1; },
      .work = work_per_pixel<150>,
      .warning = [](const Step& step, const Values& values) -> std::string {
        if (values.at(step.value_name("area")) > 0) return "";
        return fmt::format(
            "no closed edges surround ({}, {}), so the area leaks to the border and the mask "
            "is empty; try a larger gap, or fainter edges",
            step.arguments.integer("x"), step.arguments.integer("y"));
      },
      .examples = {"x=0 y=0 gap=0", "x=20 y=12 gap=0", "x=15 y=2 gap=1", "x=22 y=7",
                   "x=1 y=1 gap=37"},
  };
}

}  // namespace

std::vector<StepSpec> segmentation_steps() {
  return {label(),     fill_holes(), distance(),        peaks(),
          watershed(), grow(),       subtract_labels(), cutout()};
}

Growth growth(const Step& grow) {
  const double distance = grow.arguments.number("distance");
  auto square = static_cast<int>(distance * distance) + 1;
  // Comparing the roots keeps a distance such as sqrt(13) from missing its own pixels.
  while (std::sqrt(square) > distance) --square;
  return {static_cast<int>(distance), square};
}

}  // namespace cytomill
