#include "pipeline/plan/quality.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/language/parser.h"
#include "pipeline/steps/tone.h"

namespace cytomill {
namespace {

constexpr int kLeastSide = 64;
// With a space, which no name of a user's has.
constexpr std::string_view kPrefix = "quality ";

// The crops leave out the border, where reflection makes noise stronger.
constexpr std::string_view kSteps = R"(
  param width
  param height
  gray as level
  focus as pixels
  resize from=level width=($width/2) height=($height/2) | convert to=f32 | gaussian size=5 as fine
  focus as detail
  laplacian from=fine neighbors=4 signed=true
  crop x=3 y=3 width=($width/2 - 6) height=($height/2 - 6) | stats as fine_spots
  resize from=fine width=($width/8) height=($height/8) | gaussian size=5 as coarse
  stats as light
  laplacian from=coarse neighbors=4 signed=true
  crop x=3 y=3 width=($width/8 - 6) height=($height/8 - 6) | stats as coarse_spots
  output pixels, detail, fine_spots, light, coarse_spots
)";

// What white noise of variance 1 in the input adds to each mean square: the sum of the squared
// weights of all the filters before it.
constexpr double kPixelLaplacianGain = 20;
constexpr double kFineLaplacianGain = 0.0210;
constexpr double kFineTenengradGain = 0.595;
constexpr double kCoarseLaplacianGain = 0.000989;
// Halving integers rounds them again, which is like this much more noise in the input.
constexpr double kRoundingVariance = 1.0 / 3;

// A spot counts if its Laplacian is this many times the noise's, and this share of the mean level.
constexpr double kLeastSpotToNoise = 10;
constexpr double kLeastSpotToLight = 0.04;
// JPEG turns noise into blotches, which pass that test in a dark field. In u8, a spot's Laplacian
// must therefore also be above theirs, in levels.
constexpr double kFineBlotch = 5;
constexpr double kCoarseBlotch = 2.5;
// A brightfield image is unlit if its brightest part and its mean are under these shares of white.
constexpr double kUnlitPeak = 1.0 / 6;
constexpr double kUnlitMean = 1.0 / 16;

class Readings {
 public:
  Readings(const Values& values, Type type)
      : values_(values),
        is_u8_(type == Type::kU8),
        noise_(at("pixels.laplacian_variance") / kPixelLaplacianGain +
               (type == Type::kF32 ? 0 : kRoundingVariance)) {}

  [[nodiscard]] bool is_blank() const {
    return !has_spot("fine_spots", kFineLaplacianGain, kFineBlotch) &&
           !has_spot("coarse_spots", kCoarseLaplacianGain, kCoarseBlotch);
  }

  [[nodiscard]] bool is_unlit(double white) const {
    return at("light.max") < kUnlitPeak * white && at("light.mean") < kUnlitMean * white;
  }

  // For a spot blurred by sigma, the mean squared gradient over the mean squared Laplacian is about
  // sigma^2 / 2, and for a line or an edge up to 2 sigma^2.
  [[nodiscard]] double blur_px() const {
    constexpr double kSobelGain = 64;
    constexpr double kOwnBlurSquared = 5;
    constexpr double kNoiseUncertainty = 0.05;
    const double laplacian_noise = kFineLaplacianGain * noise_;
    const double laplacian = std::max(at("detail.laplacian_variance") - laplacian_noise,
                                      kNoiseUncertainty * laplacian_noise);
    if (laplacian <= 0) return 0;
    const double gradient = (at("detail.tenengrad") - kFineTenengradGain * noise_) / kSobelGain;
    // The 4 undoes the halving.
    return std::sqrt(std::max(0.0, 4 * gradient / laplacian - kOwnBlurSquared));
  }

 private:
  [[nodiscard]] double at(const std::string& key) const {
    return values_.at(std::string(kPrefix) + key);
  }

  [[nodiscard]] bool has_spot(const std::string& name, double gain, double blotch) const {
    const double peak = std::max(at(name + ".max"), -at(name + ".min"));
    return peak > kLeastSpotToNoise * std::sqrt(gain * noise_) &&
           peak > kLeastSpotToLight * std::abs(at("light.mean")) && (!is_u8_ || peak > blotch);
  }

  const Values& values_;
  bool is_u8_;
  double noise_;  // Its variance.
};

}  // namespace

bool can_assess_quality(const Shape& field) {
  return field.type != Type::kMask && field.type != Type::kLabels &&
         std::min(field.width, field.height) >= kLeastSide;
}

void add_quality_steps(Program& program, const Shape& field) {
  static const PipelineSyntax syntax = parse_pipeline(kSteps);
  Program checks = compile(syntax, {.overrides = {{"width", std::to_string(field.width)},
                                                  {"height", std::to_string(field.height)}}});
  const Slot last = program.inputs.size() + program.steps.size() - 1;
  const auto move_behind = [last](Slot& slot) { slot += slot == 0 ? 0 : last; };
  for (Step& step : checks.steps) {
    step.name.insert(0, kPrefix);
    step.label = kQualityStage;
    step.stage_name = kQualityStage;
    move_behind(step.slot);
    for (Operand& operand : step.operands) move_behind(operand.slot);
    program.steps.push_back(std::move(step));
  }
  for (Output& output : checks.outputs) {
    move_behind(output.slot);
    program.outputs.push_back(std::move(output));
  }
}

Quality take_quality(Values& values, const Plan& plan) {
  const Readings readings(values, plan.shapes.front().type);
  bool blank = readings.is_blank();
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) {
      if (step.operands.front().slot == 0 && exposes_brightfield(step))
        blank = blank || readings.is_unlit(values.at(step.value_name("high")));
    }
  }
  const Quality quality{blank, blank ? 0 : readings.blur_px()};
  std::erase_if(values, [](const auto& value) { return value.first.starts_with(kPrefix); });
  return quality;
}

}  // namespace cytomill
