#include "pipeline/steps/threshold.h"

#include <vector>
#include "core/base/refuse.h"
#include "pipeline/steps/families.h"

namespace cytomill {
namespace {

using Method = ThresholdSettings::Method;

Method method_of(const Arguments& arguments) {
  if (arguments.given("value")) return Method::kValue;
  if (arguments.has("above")) return Method::kAbove;
  if (arguments.word("method") == "adaptive") return Method::kAdaptive;
  return arguments.word("method") == "otsu" ? Method::kOtsu : Method::kTriangle;
}

void check_threshold(const Arguments& arguments) {
  const Method method = method_of(arguments);
  if ((method == Method::kValue && arguments.has("above")) ||
      ((method == Method::kValue || method == Method::kAbove) && arguments.given("method"))) {
    refuse("give only one of value, method and above");
  }
  if (method == Method::kValue &&
      (arguments.given("scale") || arguments.given("offset") || arguments.has("floor"))) {
    refuse("scale, offset and floor adjust an automatic threshold, so they do not go with value");
  }
  if (method != Method::kAdaptive && arguments.given("radius")) {
    refuse("radius goes only with method=adaptive");
  }
}

// Whether it needs no more of the image than the pixel itself.
bool is_pointwise(const Arguments& arguments) {
  const Method method = method_of(arguments);
  return method == Method::kValue || (method == Method::kAbove && !arguments.is_auto("floor"));
}

Tiling threshold_tiling(const Step& step) {
  const Method method = method_of(step.arguments);
  if (method == Method::kOtsu || method == Method::kTriangle || step.arguments.is_auto("floor"))
    return Tiling::reduced(Reduction::kThreshold);
  if (is_pointwise(step.arguments)) return Tiling::pointwise();
  return Tiling::local([](const Step& adaptive) { return adaptive.arguments.integer("radius"); });
}

std::vector<ParameterSpec> threshold_parameters() {
  return {{.name = "value",
           .help = "A fixed threshold; auto uses method.",
           .default_value = "auto",
           .allows_auto = true},
          {.name = "method",
           .kind = ParameterKind::kChoice,
           .help = "How to choose it: triangle suits sparse objects, and adaptive uneven light.",
           .default_value = "otsu",
           .choices = {"otsu", "triangle", "adaptive"}},
          {.name = "above",
           .kind = ParameterKind::kResult,
           .help = "An image that gives each pixel its own threshold.",
           .accepts = Accepts::gray_image()},
          {.name = "radius",
           .kind = ParameterKind::kInteger,
           .help = "For adaptive: the mean is over a square 2 * radius + 1 pixels wide.",
           .default_value = "15",
           .limits = {1, 500}},
          {.name = "scale",
           .help = "Multiplies a threshold from method or above.",
           .default_value = "1",
           .limits = kFactorLimits},
          {.name = "offset",
           .help = "Is then subtracted from it, like OpenCV's C.",
           .default_value = "0",
           .limits = kFactorLimits},
          {.name = "floor",
           .help = "The least that it may then be; auto lies above the background's noise.",
           .allows_auto = true},
          {.name = "invert",
           .kind = ParameterKind::kFlag,
           .help = "Sets the other pixels: those at or below the threshold.",
           .default_value = "false"}};
}

int threshold_kernel_size(const Arguments& arguments) {
  return method_of(arguments) == Method::kAdaptive ? kernel_of_radius(arguments) : 1;
}

double threshold_work(const Step& step) {
  const ThresholdSettings settings = threshold_settings(step.arguments);
  const Shape& input = step.input_shape();
  return 4 * pixels_of(step) +
         (settings.uses_histogram() || settings.floor_is_auto ? histogram_work(input) : 0) +
         (settings.method == Method::kAdaptive ? box_mean_work(input, settings.radius) : 0);
}

StepSpec threshold() {
  return {
      .name = "threshold",
      .family = "threshold",
      .help = "Makes a mask of the pixels that are above a threshold.",
      .details =
          "otsu and triangle use a bin for each value of u8 and u16, and equal OpenCV where it has "
          "them. On f32 they use 256 bins from the lowest value to the highest, and give a bin's "
          "centre. otsu takes the lowest of equal maxima. With either, an image of one value gives "
          "an empty mask, even if inverted. adaptive compares each pixel with the mean around it, "
          "rounded to the input's type, with the replicated border.\n\n"
          "`floor=auto` is `p25 + 8 * (p25 - p5)`, from the image's 5th and 25th percentiles, with "
          "their difference at least 0.5 for integers. It keeps otsu from splitting the noise of "
          "an empty field. It needs a dark background that covers a quarter of the image or more, "
          "and whose noise shows there: if the camera clips the background to one value, blur it "
          "in f32 first.",
      .accepts = Accepts::gray_image(),
      .parameters = threshold_parameters(),
      .values = {{"threshold", "The threshold that was used, unless each pixel had its own.",
                  [](const Arguments& arguments) {
                    const Method method = method_of(arguments);
                    return method != Method::kAdaptive && method != Method::kAbove;
                  }}},
      .check = check_threshold,
      .result = plane_of<Type::kMask>,
      .tiling = threshold_tiling,
      .kernel_size = threshold_kernel_size,
      .work = threshold_work,
      .point = [](const Shape&, const Arguments& arguments) -> std::optional<PointOp> {
        if (!is_pointwise(arguments)) return std::nullopt;
        return threshold_settings(arguments).op();
      },
      .known_values = [](const Arguments& arguments) -> std::map<std::string, double> {
        if (method_of(arguments) != Method::kValue) return {};
        return {{"threshold", arguments.number("value")}};
      },
      .examples = {"", "value=127", "value=99.5 invert=true", "method=triangle",
                   "method=otsu scale=0.6 floor=auto",
                   "method=triangle offset=3 floor=90 invert=true", "method=adaptive",
                   "method=adaptive radius=2 offset=-1.5 floor=auto", "above=other scale=0.35",
                   "above=other floor=auto invert=true"},
  };
}

}  // namespace

std::vector<StepSpec> threshold_steps() {
  return {threshold()};
}

ThresholdSettings threshold_settings(const Arguments& arguments) {
  ThresholdSettings settings{.method = method_of(arguments),
                             .scale = arguments.number("scale"),
                             .offset = arguments.number("offset"),
                             .floor_is_auto = arguments.is_auto("floor"),
                             .invert = arguments.flag("invert"),
                             .radius = arguments.integer("radius")};
  if (arguments.given("value")) settings.value = arguments.number("value");
  if (arguments.given("floor")) settings.floor = arguments.number("floor");
  return settings;
}

Triple threshold_from_counts(std::span<const std::uint64_t> counts, Type type,
                             const Binning<float>& levels, const ThresholdSettings& settings) {
  std::vector<BinTotals> totals(counts.size());
  BinTotals running{};
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    running = {running.count + counts[bin], running.sum + counts[bin] * bin};
    totals[bin] = running;
  }
  const auto best = [](int first, int last, const auto& score) {
    int winner = first;
    for (int bin = first + 1; bin <= last; ++bin) {
      if (score(bin) > score(winner)) winner = bin;
    }
    return winner;
  };
  return with_sample_type(type, [&]<class Sample>(Sample) {
    return settings.choose(totals.data(), Binning<Sample>{levels.lowest, levels.highest}, best);
  });
}

}  // namespace cytomill
