#include <algorithm>
#include <cmath>

#include "core/base/refuse.h"
#include "core/math/portable.h"
#include "pipeline/language/program.h"
#include "pipeline/steps/families.h"

namespace cytomill {
namespace {

ParameterSpec side(const char* name, const char* help) {
  return {.name = name,
          .kind = ParameterKind::kInteger,
          .help = help,
          .default_value = "auto",
          .allows_auto = true,
          .limits = {1, kMaxSide},
          .sets_shape = true};
}

Shape cropped_shape(const Shape& input, const Arguments& arguments) {
  const auto length = [&](const char* start, const char* name, int whole) {
    const int room = whole - arguments.integer(start);
    if (room < 1) {
      refuse("{} is {}, which is outside the {}x{} image", start, arguments.integer(start),
             input.width, input.height);
    }
    if (!arguments.given(name)) return room;
    if (arguments.integer(name) > room) {
      refuse("{} is {}, but from {}={} the {}x{} image has room for only {}", name,
             arguments.integer(name), start, arguments.integer(start), input.width, input.height,
             room);
    }
    return arguments.integer(name);
  };
  return {input.type, length("x", "width", input.width), length("y", "height", input.height),
          input.channels};
}

double crop_work(const Step& step) {
  return step.shape.type == Type::kMask ? 8 * pixels_of(step)
                                        : static_cast<double>(step.shape.samples());
}

StepSpec crop() {
  return {
      .name = "crop",
      .family = "geometry",
      .help = "Keeps a rectangle, which must lie inside the image.",
      .accepts = Accepts::image_or_mask(),
      .parameters = {coordinate_parameter("x", "Its left column.", "0"),
                     coordinate_parameter("y", "Its top row.", "0"),
                     side("width", "In pixels; auto goes to the right edge."),
                     side("height", "In pixels; auto goes to the bottom edge.")},
      .result = cropped_shape,
      .tiling = Tiling::whole_image(),
      .work = crop_work,
      .examples = {"", "x=1 y=1", "x=32 height=1", "x=29 y=3 width=70 height=20"},
  };
}

Shape resized_shape(const Shape& input, const Arguments& arguments) {
  // `other` sets the proportion when this side is not given.
  const auto length = [&](const char* name, double whole, const char* other, double other_whole) {
    if (arguments.given(name)) return arguments.integer(name);
    const double exact = arguments.given("scale") ? whole * arguments.number("scale")
                                                  : whole * arguments.number(other) / other_whole;
    const double rounded = std::max(1.0, round_to_even(exact));
    if (rounded > kMaxSide) {
      refuse("the result's {} would be {}; the limit is {} pixels a side", name, rounded, kMaxSide);
    }
    return static_cast<int>(rounded);
  };
  return {input.type, length("width", input.width, "height", input.height),
          length("height", input.height, "width", input.width), input.channels};
}

// Pixels that are no longer square, beyond the rounding of a side, have no size.
void resize_pixels(Step& step) {
  const double across = 1.0 * step.input_shape().width / step.shape.width;
  const double down = 1.0 * step.input_shape().height / step.shape.height;
  const double slack = 0.5 / step.shape.width + 0.5 / step.shape.height;
  const bool is_square = std::abs(across - down) <= slack * std::max(across, down);
  step.pixel_size_um *= is_square ? std::sqrt(across * down) : 0;
}

double resize_work(const Step& step) {
  return 10 * (samples_of(step) + static_cast<double>(step.shape.samples()));
}

StepSpec resize() {
  return {
      .name = "resize",
      .family = "geometry",
      .help = "Changes the size: give scale, or width, height or both.",
      .details =
          "A side that is computed rounds to the nearest whole number, and the two sizes then set "
          "the ratio. An axis that shrinks is averaged by area, and one that grows is interpolated "
          "linearly, as by OpenCV's `INTER_AREA` and `INTER_LINEAR` with a `dsize`. Ties in the "
          "levels round up when both sides are halved, as in OpenCV. The pixel size follows, "
          "unless the proportions change.",
      .accepts = Accepts::any_image(),
      .parameters = {side("width", "In pixels; auto keeps the proportions."),
                     side("height", "In pixels; auto keeps the proportions."),
                     {.name = "scale",
                      .help = "A factor for both sides.",
                      .limits = {1e-6, 1000},
                      .sets_shape = true}},
      .check =
          [](const Arguments& arguments) {
            if (arguments.given("scale") ==
                (arguments.given("width") || arguments.given("height"))) {
              refuse("give either scale, or width, height or both");
            }
          },
      .result = resized_shape,
      .fit = resize_pixels,
      .tiling = Tiling::whole_image(),
      .work = resize_work,
      .examples = {"scale=0.5", "scale=1.7", "scale=1", "height=3", "width=200 height=7",
                   "width=1 height=90"},
  };
}

}  // namespace

std::vector<StepSpec> geometry_steps() {
  return {crop(), resize()};
}

}  // namespace cytomill
