#include "tests/unit/support/support.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "codec/codec.h"
#include "cpu_reference/reference_backend.h"
#include "pipeline/language/parser.h"
#include "pipeline/steps/partials.h"

namespace cytomill::test {
namespace {

template <class Action>
auto with_any_sample_type(Type type, const Action& action) {
  return type == Type::kLabels ? action(std::uint32_t{}) : with_sample_type(type, action);
}

// Labels from any numbers, in the order of their first pixels. One may be in several pieces.
Image draw_labels(const Shape& shape, const std::function<int(int, int)>& number) {
  std::map<int, double> labels = {{0, 0}};
  return draw(shape, [&](int x, int y, int) {
    return labels.try_emplace(number(x, y), static_cast<double>(labels.size())).first->second;
  });
}

// Their numbers have gaps.
Image scattered_seeds(const Shape& shape) {
  std::mt19937 random(7);
  return draw(shape, [&](int x, int y, int) {
    const auto chance = static_cast<int>(random() % 4000);
    return x + y == 1 || chance < 40 ? 1 + 3 * chance : 0;
  });
}

std::vector<std::pair<std::string, Shape>> further_inputs(const std::string& pipeline,
                                                          const Shape& input) {
  constexpr std::array kTypes = {Type::kU8, Type::kF32, Type::kU16, Type::kMask};
  const int turn = input.width + input.channels;
  std::vector<std::pair<std::string, Shape>> inputs = {
      {"other", input.plane(kTypes.at(turn % 4))},
      {"color", {kTypes.at(turn % 3), input.width, input.height, 3}},
      {"inks", {Type::kU8, input.width, input.height, 3}},
      {"map", input.plane(Type::kU8)},
      {"seeds", input.plane(Type::kLabels)}};
  const std::size_t start = std::min(pipeline.find("intensity=["), pipeline.size());
  const std::string listed = pipeline.substr(start, pipeline.find(']', start) - start);
  std::erase_if(inputs, [&](const auto& named) {
    return (pipeline.find("=" + named.first) == std::string::npos &&
            listed.find(named.first) == std::string::npos) ||
           pipeline.find("as " + named.first) != std::string::npos;
  });
  return inputs;
}

}  // namespace

Backend& reference_backend() {
  static const std::unique_ptr<Backend> backend = make_reference_backend();
  return *backend;
}

std::string name_of_parameter(const ::testing::TestParamInfo<std::string>& info) {
  return info.param;
}

Image draw(const Shape& shape, const std::function<double(int, int, int)>& sample) {
  Image image = Image::zeros(shape);
  for (int y = 0; y < shape.height; ++y) {
    for (int i = 0; i < shape.width * shape.channels; ++i) {
      const double value = sample(i / shape.channels, y, i % shape.channels);
      if (shape.type != Type::kMask) {
        with_any_sample_type(shape.type, [&]<class Sample>(Sample) {
          image.row<Sample>(y)[i] = static_cast<Sample>(value);
        });
      } else if (value != 0) {
        image.set(i, y);
      }
    }
  }
  return image;
}

Image textured(const Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  const auto level = [&](int x, int y, int channel) {
    const double noise = static_cast<double>(random()) / std::mt19937::max();
    switch ((x / 45 + y / 21 + seed) % 5) {
      case 0: return noise < 0.5 ? 0.0 : 1.0;
      case 1: return noise;
      case 2: return (x / 6 + y / 5 + channel) % 3 / 2.0;
      default:
        return 0.5 + 0.24 * (std::sin(x / 5.0 + channel) + std::cos(y / 4.0 + x / 31.0)) +
               noise / 50;
    }
  };
  if (shape.type == Type::kLabels) {
    return draw_labels(shape, [&](int x, int y) {
      const auto third = static_cast<int>(3 * level(x, y, 0));
      return third == 0 ? 0 : third + 4 * (x / 9 + (1 + shape.width / 9) * (y / 13));
    });
  }
  return draw(shape, [&](int x, int y, int channel) {
    const double unit = level(x, y, channel);
    switch (shape.type) {
      case Type::kU8: return 255 * unit;
      case Type::kU16: return 65535 * unit;
      case Type::kF32: return 400 * unit - 100;
      default: return std::floor(3 * unit);
    }
  });
}

double sample_at(const Image& image, int x, int y, int channel) {
  if (image.type() == Type::kMask) return image.is_set(x, y) ? 1 : 0;
  return with_any_sample_type(image.type(), [&]<class Sample>(Sample) -> double {
    return image.row<Sample>(y)[x * image.channels() + channel];
  });
}

int count_set(const Image& mask) {
  int count = 0;
  for (int y = 0; y < mask.height(); ++y) {
    for (int x = 0; x < mask.width(); ++x) count += mask.is_set(x, y) ? 1 : 0;
  }
  return count;
}

std::vector<double> column_of(const Execution& result, const std::string& name) {
  for (const Column& column : std::get<Table>(result.outputs.at(0)).columns) {
    if (column.name != name) continue;
    return std::visit(
        [](const auto& cells) { return std::vector<double>(cells.begin(), cells.end()); },
        column.cells);
  }
  ADD_FAILURE() << "there is no column called " << name;
  return {};
}

::testing::AssertionResult identical(const Image& actual, const Image& expected) {
  if (actual.shape() != expected.shape()) {
    return ::testing::AssertionFailure()
           << to_string(actual.shape()) << " instead of " << to_string(expected.shape());
  }
  if (encode(actual, Format::kRaw) == encode(expected, Format::kRaw)) {
    return ::testing::AssertionSuccess();
  }
  for (int y = 0; y < actual.height(); ++y) {
    for (int i = 0; i < actual.width() * actual.channels(); ++i) {
      const int x = i / actual.channels();
      const double found = sample_at(actual, x, y, i % actual.channels());
      const double wanted = sample_at(expected, x, y, i % actual.channels());
      if (found == wanted) continue;
      return ::testing::AssertionFailure()
             << found << " instead of " << wanted << " at (" << x << ", " << y << ")";
    }
  }
  return ::testing::AssertionFailure() << "a zero's sign, or a mask's spare bits, differ";
}

::testing::AssertionResult identical(const Execution& actual, const Execution& expected) {
  const auto is_same = [](const auto& a, const auto& b) {
    return a == b || (a.first == b.first && std::isnan(a.second) && std::isnan(b.second));
  };
  if (!std::ranges::equal(actual.values, expected.values, is_same)) {
    return ::testing::AssertionFailure()
           << ::testing::PrintToString(actual.values) << " instead of "
           << ::testing::PrintToString(expected.values);
  }
  if (actual.warnings != expected.warnings) {
    return ::testing::AssertionFailure() << "the warnings differ";
  }
  for (std::size_t i = 0; i < expected.outputs.size(); ++i) {
    if (const auto* image = std::get_if<Image>(&expected.outputs[i])) {
      auto same = identical(std::get<Image>(actual.outputs.at(i)), *image);
      if (!same) return same << " in output " << i;
    } else if (std::get<Table>(actual.outputs.at(i)) != std::get<Table>(expected.outputs[i])) {
      return ::testing::AssertionFailure() << "the tables of output " << i << " differ";
    }
  }
  return ::testing::AssertionSuccess();
}

Plan plan_for(const Backend& backend, const std::string& pipeline, const Shape& input) {
  std::vector<Shape> shapes = {input};
  CompileOptions options;
  for (const auto& [name, shape] : further_inputs(pipeline, input)) {
    options.inputs.push_back(name);
    shapes.push_back(shape);
  }
  Plan plan = make_plan(compile(parse_pipeline(pipeline), options), shapes,
                        [&](std::span<const Step> chain) { return backend.fused_length(chain); },
                        {pipeline.find("_um") != std::string::npos ? 0.3 : 0});
  plan.backend = &backend;
  return plan;
}

Execution run(Backend& backend, Lane& lane, const std::string& pipeline, const Image& input) {
  const Plan plan = plan_for(backend, pipeline, input.shape());
  std::vector<Decoded> inputs;
  inputs.emplace_back(input.clone());
  for (const auto& [name, shape] : further_inputs(pipeline, input.shape())) {
    inputs.emplace_back(name == "seeds" ? scattered_seeds(shape) : textured(shape, 2));
  }
  return execute(plan, std::move(inputs), lane);
}

Execution run(Backend& backend, const std::string& pipeline, const Image& input) {
  return run(backend, *backend.make_lane(), pipeline, input);
}

Image result_of(Backend& backend, const std::string& pipeline, const Image& input) {
  return std::get<Image>(std::move(run(backend, pipeline, input).outputs.at(0)));
}

void expect_catalogued(const std::vector<std::string>& listed, bool is_complete) {
  std::set<std::string> needed;
  for (const StepSpec& spec : image_steps()) {
    const Type type = spec.accepts.types.back();
    const Shape shape{type, 100, 24, spec.accepts.one_channel || type == Type::kMask ? 1 : 3};
    for (const std::string& example : spec.examples) {
      const Plan plan = plan_for(reference_backend(), spec.name + " " + example, shape);
      if (!point_op(plan.stages[0].steps[0])) needed.insert(spec.name);
    }
  }
  for (const StepSpec& spec : steps_that_read_tables()) {
    if (spec.look_up != nullptr) needed.insert(spec.name);
  }
  for (const StepSpec& spec : partial_steps()) needed.insert(spec.name);
  EXPECT_THAT(listed, ::testing::IsSubsetOf(needed));
  if (is_complete) {
    EXPECT_THAT(listed, ::testing::IsSupersetOf(needed));
  }
}

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code() == ErrorCode::kInvalidArgument ? error.what() : "(another kind of error)";
  }
  return "(not refused)";
}

}  // namespace cytomill::test
