#include "pipeline/steps/tone.h"

#include <utility>

#include "core/base/refuse.h"
#include "pipeline/steps/families.h"

namespace cytomill {
namespace {

using Kind = PointOp::Kind;

double top_of(Type type) {
  if (type == Type::kF32) return 1;
  return type == Type::kU16 ? 65535 : 255;
}

PointOp linear(double gain, double offset) {
  return {.kind = Kind::kLinear, .constants = {gain, offset, 0}};
}

ParameterSpec type_parameter() {
  return {.name = "to",
          .kind = ParameterKind::kChoice,
          .help = "The result's type; auto keeps the input's.",
          .default_value = "auto",
          .allows_auto = true,
          .choices = {"u8", "u16", "f32"}};
}

Shape in_chosen_type(const Shape& input, const Arguments& arguments) {
  for (const Type type : {Type::kU8, Type::kU16, Type::kF32}) {
    if (arguments.word("to") == type_name(type)) return input.with(type);
  }
  return input;
}

StepSpec convert() {
  return {
      .name = "convert",
      .family = "tone",
      .help = "Changes the type, and rescales only if told to.",
      .details = "`v * scale + offset`.",
      .accepts = Accepts::any_image(),
      .parameters =
          {type_parameter(),
           {.name = "scale", .help = "A factor.", .default_value = "1", .limits = kFactorLimits},
           {.name = "offset", .help = "Added after it.", .default_value = "0"}},
      .result = in_chosen_type,
      .tiling = Tiling::pointwise(),
      .point =
          [](const Shape&, const Arguments& arguments) {
            return linear(arguments.number("scale"), arguments.number("offset"));
          },
      .examples = {"to=f32", "to=u8", "to=u16 scale=257", "scale=0.5",
                   "to=u8 scale=-0.3 offset=99.5", "to=f32 scale=-1e30"},
  };
}

// These are no parameters, so only fix_black_and_white() sets them.
constexpr const char* kLowValue = "low value";
constexpr const char* kHighValue = "high value";

Tiling normalize_tiling(const Step& step) {
  return step.arguments.has(kLowValue) ? Tiling::pointwise()
                                       : Tiling::reduced(Reduction::kPercentiles);
}

Normalization plan_stretch(const Shape& input, const Arguments& arguments) {
  if (!arguments.has("light")) {
    return normalization(input, arguments.number("low"), arguments.number("high"),
                         in_chosen_type(input, arguments).type);
  }
  const bool is_emitted = arguments.word("light") == "emitted";
  Normalization plan = normalization(input, 0.5, is_emitted ? 99.99 : 99.9, Type::kU8);
  if (is_emitted) plan.stretch.kind = Kind::kCompress;
  plan.exposure = {is_emitted ? Exposure::Light::kEmitted : Exposure::Light::kTransmitted,
                   input.type != Type::kF32};
  return plan;
}

std::optional<PointOp> fixed_stretch(const Shape& input, const Arguments& arguments) {
  if (!arguments.has(kLowValue)) return std::nullopt;
  PointOp op = plan_stretch(input, arguments).stretch;
  op.constants.a = arguments.number(kLowValue);
  op.constants.b = arguments.number(kHighValue);
  if (op.kind == Kind::kStretch && op.constants.a == 0 && op.constants.b == op.constants.c &&
      input.type == op.type && input.type != Type::kF32) {
    return linear(1, 0);
  }
  return op;
}

double stretch_work(const Step& step) {
  return point_op(step) ? 4 * samples_of(step) : histogram_work(step.input_shape());
}

StepSpec normalize() {
  return {
      .name = "normalize",
      .aliases = {"normalise"},
      .family = "tone",
      .help = "Stretches the levels between two percentiles over the type's whole range.",
      .details =
          "The percentiles are of all samples together, interpolated as in NumPy. Levels up to the "
          "low one become 0, and those from the high one on become 255, 65535 or, for f32, 1.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "low",
                      .help = "The percentile that becomes black.",
                      .default_value = "1",
                      .limits = {0, 100}},
                     {.name = "high",
                      .help = "The percentile that becomes white.",
                      .default_value = "99",
                      .limits = {0, 100}},
                     type_parameter()},
      .values = {{"low", "The level at the low percentile."},
                 {"high", "The level at the high percentile."}},
      .check =
          [](const Arguments& arguments) {
            if (arguments.number("low") >= arguments.number("high")) {
              refuse("low ({}) must be below high ({})", arguments.number("low"),
                     arguments.number("high"));
            }
          },
      .result = in_chosen_type,
      .tiling = normalize_tiling,
      .work = stretch_work,
      .point = fixed_stretch,
      .examples = {"", "low=0 high=100 to=f32", "low=33.3 high=50 to=u8", "low=20 high=80 to=u16"},
  };
}

StepSpec expose() {
  return {
      .name = "expose",
      .family = "tone",
      .help = "Brings any camera's levels to the u8 that the built-in models are trained on.",
      .details =
          "With transmitted light, u8 stays as it is. Other types are scaled from 0 to the top of "
          "the camera's range: the first of 255, 1023, 4095, 16383, 65535 and so on that is no "
          "more "
          "than a tenth below the 99.9th percentile. For f32, the list starts with 1, 4, 16 and "
          "64.\n\n"
          "With emitted light, the levels from the percentile 0.5 to 99.99 are stretched over 0 to "
          "1, and raised to the power 3/8. That removes the camera's offset, and leaves nuclei "
          "visible beside debris that is hundreds of times as bright. For whole numbers the "
          "stretch "
          "covers at least 32 levels, so that rounding in an empty field stays dark.",
      .accepts = Accepts::any_image(),
      .parameters = {{.name = "light",
                      .kind = ParameterKind::kChoice,
                      .help = "transmitted for brightfield, and emitted for fluorescence.",
                      .required = true,
                      .choices = {"transmitted", "emitted"}}},
      .values = {{"low", "The level that became black."}, {"high", "The level that became white."}},
      .result = [](const Shape& input, const Arguments&) { return input.with(Type::kU8); },
      .fit =
          [](Step& step) {
            if (step.input_shape().type == Type::kU8 && exposes_brightfield(step))
              fix_black_and_white(step.arguments, 0, 255);
          },
      .tiling = normalize_tiling,
      .work = stretch_work,
      .point = fixed_stretch,
      .known_values = [](const Arguments& arguments) -> Values {
        if (!arguments.has(kLowValue)) return {};
        return {{"low", arguments.number(kLowValue)}, {"high", arguments.number(kHighValue)}};
      },
      .examples = {"light=transmitted", "light=emitted"},
  };
}

// Completes the entry of a step that works on fractions of white.
StepSpec curve(StepSpec step, PointOp (*op)(const Arguments&, double white)) {
  step.family = "tone";
  step.parameters.push_back(white_parameter(
      "The level of white, such as 4095 for a 12-bit camera; auto is 255, 65535 or, for f32, 1."));
  step.result = same_shape;
  step.tiling = Tiling::pointwise();
  step.point = [op](const Shape& input, const Arguments& arguments) {
    const bool given = arguments.given("white") && input.type != Type::kMask;
    return op(arguments, given ? arguments.number("white") : top_of(input.type));
  };
  return step;
}

StepSpec brightness() {
  return curve(
      {.name = "brightness",
       .help = "Moves each level part of the way to white.",
       .details = "`i * (1 - amount) + amount`, where i is the level as a fraction of white.",
       .accepts = Accepts::any_image(),
       .parameters = {{.name = "amount",
                       .help = "0 changes nothing, 1 gives white, and below 0 darkens.",
                       .required = true,
                       .limits = {-1, 1}}},
       .examples = {"amount=0.3", "amount=-0.5 white=200"}},
      [](const Arguments& arguments, double white) {
        return linear(1 - arguments.number("amount"), arguments.number("amount") * white);
      });
}

StepSpec gamma() {
  return curve(
      {.name = "gamma",
       .help = "Raises each level to a power.",
       .details =
           "`i^value`, where i is the level as a fraction of white. Negative levels count as "
           "0, and `0^0` is 1.",
       .accepts = Accepts::any_image(),
       .parameters = {{.name = "value",
                       .help = "Below 1 brightens, and above 1 darkens.",
                       .required = true,
                       .limits = {0, 5}}},
       .work = work_per_sample<20>,
       .examples = {"value=0.45", "value=5 white=200", "value=0"}},
      [](const Arguments& arguments, double white) {
        return PointOp{.kind = Kind::kGamma, .constants = {arguments.number("value"), white, 0}};
      });
}

StepSpec invert() {
  return curve({.name = "invert",
                .help = "Gives the negative. A mask stays a mask.",
                .details = "`white - v`.",
                .accepts = Accepts::image_or_mask(),
                .examples = {"", "white=200"}},
               [](const Arguments&, double white) { return linear(-1, white); });
}

StepSpec contrast() {
  return curve({.name = "contrast",
                .help = "Spreads the levels out from the middle grey.",
                .details = "`(i - 0.5) * gain + 0.5`, where i is the level as a fraction of white.",
                .accepts = Accepts::any_image(),
                .parameters = {{.name = "gain",
                                .help = "1 changes nothing, and below 1 flattens.",
                                .required = true,
                                .limits = {0, 1000}}},
                .examples = {"gain=2", "gain=0.3 white=200"}},
               [](const Arguments& arguments, double white) {
                 return linear(arguments.number("gain"),
                               (1 - arguments.number("gain")) * white / 2);
               });
}

}  // namespace

std::vector<StepSpec> tone_steps() {
  return {convert(), normalize(), expose(), brightness(), gamma(), invert(), contrast()};
}

void fix_black_and_white(Arguments& arguments, double black, double white) {
  arguments.set(kLowValue, black, true);
  arguments.set(kHighValue, white, true);
}

bool exposes_brightfield(const Step& step) {
  return step.spec->name == "expose" && step.arguments.word("light") == "transmitted";
}

Normalization normalization(const Shape& input, double low, double high, Type type) {
  return {{low, high},
          {low, high, input.samples()},
          {.kind = Kind::kStretch,
           .type = type,
           .channels = static_cast<std::uint8_t>(input.channels),
           .constants = {0, 0, top_of(type)}}};
}

Normalization normalization(const Step& step) {
  return plan_stretch(step.input_shape(), step.arguments);
}

}  // namespace cytomill
