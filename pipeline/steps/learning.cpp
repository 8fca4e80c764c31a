#include "pipeline/steps/learning.h"

#include <cmath>

#include "core/base/refuse.h"
#include "pipeline/steps/families.h"

namespace cytomill {
namespace {

// These are no parameters, so only planning sets them.
constexpr const char* kChosenScale = "chosen scale";
constexpr const char* kObjectWidth = "object width";
constexpr const char* kUnusedPixelSize = "unused pixel size";

// A tile is planned again without its pixel size, and keeps the scale that the slide was given.
void choose_scale(Step& step) {
  Arguments& arguments = step.arguments;
  if (arguments.has(kChosenScale)) return;
  double scale = arguments.given("scale") ? arguments.number("scale") : 1;
  if (!arguments.given("scale") && step.model->pixel_size_um > 0 && step.pixel_size_um > 0) {
    const double fitting = step.model->pixel_size_um / step.pixel_size_um;
    if (fitting >= kScaleLimits.low && fitting <= kScaleLimits.high) {
      scale = fitting;
    } else {
      arguments.set(kUnusedPixelSize, step.pixel_size_um, true);
    }
  }
  arguments.set(kChosenScale, scale, true);
  arguments.set(kObjectWidth, step.model->object_width * scale, true);
}

void fit_model(Step& step) {
  const network::Network& network = step.model->network;
  if (step.input_shape().channels > network.input_channels())
    refuse("{} takes one channel, but its input has 3; put 'gray' first", step.model->name);
  if (step.input_shape().channels < network.input_channels()) {
    refuse("its input must be a colour image for {}, but it is {}", step.model->name,
           to_string(step.input_shape()));
  }
  step.shape.channels = network.maps() == 1 ? 1 : 3;
  choose_scale(step);
}

// The reference does about 20 multiply-adds in the time of one simple operation.
double infer_work(const Step& step) {
  const network::Inference inference = inference_of(step);
  const double taps = 2.0 + inference.network_pixel / double{network::kImagePixel};
  return static_cast<double>(inference.domain().pixels()) *
             (inference.network.padded_multiply_adds / 25 + 4 * taps * taps) +
         16 * pixels_of(step);
}

std::string pixel_size_warning(const Step& step, const Values&) {
  if (!step.arguments.has(kUnusedPixelSize)) return "";
  return fmt::format(
      "pixels of {:.3g} um are too far from the {:.3g} um that {} was trained on, so the scale "
      "is 1; set scale or --pixel-size, or use another level",
      step.arguments.number(kUnusedPixelSize), step.model->pixel_size_um, step.model->name);
}

StepSpec infer() {
  return {
      .name = "infer",
      .family = "learning",
      .help = "Runs a neural network, and gives its maps as u8 channels, at the input's size.",
      .details =
          "[Models](models.md) describes the built-in ones, and how to add others. The input is "
          "resampled to the network's pixels, and the maps back again: by area where that shrinks, "
          "and linearly where it enlarges. A map's 0 to 1 becomes 0 to 255. A model with two maps "
          "gives a third channel of zeros.",
      .accepts = {{Type::kU8}},
      .parameters =
          {{.name = "model", .kind = ParameterKind::kModel, .help = "The model.", .required = true},
           {.name = "scale",
            .help = "2 if things are twice as many pixels wide as the model expects; "
                    "auto follows the pixel size if both have one, and is else 1.",
            .default_value = "auto",
            .allows_auto = true,
            .limits = kScaleLimits,
            .sets_shape = true}},
      .values = {{"scale", "The scale that was used."},
                 {"object_width",
                  "How many pixels wide the model expects objects to be at that scale, or 0."}},
      .result = same_shape,
      .fit = fit_model,
      .tiling = Tiling::local([](const Step& step) { return inference_of(step).halo(); }),
      .kernel_size = fixed_pixels<3>,
      .work = infer_work,
      .known_values = [](const Arguments& arguments) -> Values {
        return {{"scale", arguments.number(kChosenScale)},
                {"object_width", arguments.number(kObjectWidth)}};
      },
      .warning = pixel_size_warning,
      .examples = {"model=nuclei-he scale=1.37", "model=bacilli"},
  };
}

}  // namespace

std::vector<StepSpec> learning_steps() {
  return {infer()};
}

network::Inference inference_of(const Step& step) {
  const double pixel = step.model->downsample * step.arguments.number(kChosenScale);
  return {step.model->network, static_cast<int>(std::lround(pixel * network::kImagePixel)),
          Rect::of(step.input_shape(), step.origin)};
}

}  // namespace cytomill
