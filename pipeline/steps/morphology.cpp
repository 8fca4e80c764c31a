#include "pipeline/steps/morphology.h"

#include <cmath>

#include "pipeline/steps/families.h"

namespace cytomill {
namespace {

StepSpec entry(const std::string& name, const char* help, const char* details) {
  return {
      .name = name,
      .family = "morphology",
      .help = help,
      .details = details,
      .accepts = Accepts::image_or_mask(),
      .parameters = {{.name = "radius",
                      .kind = ParameterKind::kInteger,
                      .help = "The shape is 2 * radius + 1 pixels wide.",
                      .default_value = "1",
                      .limits = {0, kMaxMorphologyRadius}},
                     {.name = "shape",
                      .kind = ParameterKind::kChoice,
                      .help = "A disk is x^2 + y^2 <= radius^2. A square's time does not grow with "
                              "its radius.",
                      .default_value = "square",
                      .choices = {"square", "disk", "cross"}},
                     iterations_parameter()},
      .result = same_shape,
      .tiling = Tiling::local([](const Step& step) {
        const Morphology plan = morphology(step.spec->name, step.arguments);
        return plan.radius * static_cast<int>(plan.passes.size());
      }),
      .kernel_size = kernel_of_radius,
      .work =
          [](const Step& step) {
            return morphology_work(step.input_shape(), morphology(step.spec->name, step.arguments));
          },
      .examples = {"", "radius=0", "radius=2 iterations=2", "radius=25", "shape=disk radius=3",
                   "shape=disk radius=11", "shape=cross radius=2 iterations=2",
                   "shape=cross radius=30"},
  };
}

}  // namespace

std::vector<StepSpec> morphology_steps() {
  return {
      entry("erode", "Takes the lowest value under a shape, which shrinks what is bright.",
            "Pixels outside the image are ignored, as in OpenCV."),
      entry("dilate", "Takes the highest value under a shape, which grows what is bright.",
            "Pixels outside the image are ignored, as in OpenCV."),
      entry("open", "Removes bright things that the shape does not fit into.",
            "erode, and then dilate, each `iterations` times."),
      entry("close", "Fills dark gaps that the shape does not fit into.",
            "dilate, and then erode, each `iterations` times."),
      entry("tophat", "Keeps only bright things smaller than the shape, levelling the background.",
            "The input less its opening.")};
}

Morphology morphology(const std::string& step, const Arguments& arguments) {
  const std::string& shape = arguments.word("shape");
  const bool is_square = shape == "square";
  const int iterations = arguments.integer("iterations");
  const int radius = arguments.integer("radius") * (is_square ? iterations : 1);
  Morphology result{radius, is_square, std::vector<int>(radius + 1, radius), {}, step == "tophat"};
  for (int row = 1; row <= radius && !is_square; ++row) {
    result.half_widths[row] =
        shape == "disk" ? static_cast<int>(std::sqrt(radius * radius - row * row)) : 0;
  }
  const auto add = [&](Extreme extreme) {
    result.passes.insert(result.passes.end(), is_square ? 1 : iterations, extreme);
  };
  if (step != "dilate" && step != "close") add(Extreme::kLowest);
  if (step != "erode") add(Extreme::kHighest);
  if (step == "close") add(Extreme::kLowest);
  return result;
}

double morphology_work(const Shape& image, const Morphology& plan) {
  const auto passes = static_cast<double>(plan.passes.size());
  const double padded_samples =
      (image.width + (plan.is_square ? 0.0 : plan.radius)) * image.height * image.channels;
  return (4 + passes * (plan.is_square ? 8 : 2 + plan.radius / 2.0)) * padded_samples;
}

Morphology disk_dilation(int radius) {
  Arguments arguments;
  arguments.set("shape", "disk", true);
  arguments.set("radius", 1.0 * radius, true);
  arguments.set("iterations", 1.0, true);
  return morphology("dilate", arguments);
}

}  // namespace cytomill
