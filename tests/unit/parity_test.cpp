// Every back end against the reference, with zero tolerance. The catalogue drives it: a new step is
// covered by its entry's examples.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "pipeline/recipes.h"
#include "tests/unit/support.h"

namespace cytomill::test {
namespace {

// One pixel, single rows and columns, sides around the width of a mask word and of a tile, and an
// image of many tiles that ends part-way through them.
constexpr std::array<std::pair<int, int>, 14> kSizes = {{{1, 1},
                                                         {1, 77},
                                                         {77, 1},
                                                         {2, 2},
                                                         {3, 5},
                                                         {31, 17},
                                                         {32, 16},
                                                         {33, 35},
                                                         {127, 31},
                                                         {128, 32},
                                                         {129, 33},
                                                         {130, 34},
                                                         {257, 66},
                                                         {701, 403}}};
constexpr std::array kImageTypes = {Type::kU8, Type::kU16, Type::kF32};

std::vector<Shape> shapes_for(const Accepts& accepts) {
  std::vector<Shape> shapes;
  for (const Type type : accepts.types) {
    for (const auto& [width, height] : kSizes) {
      shapes.push_back({type, width, height, 1});
      if (!accepts.one_channel) shapes.push_back({type, width, height, 3});
    }
  }
  return shapes;
}

std::string example_of(const StepSpec& step, std::size_t number) {
  return step.name + " " + step.examples[number % step.examples.size()];
}

class Parity : public OnEachBackend {
 protected:
  // Returns false, having failed the test, on a difference.
  bool matches(const std::string& pipeline, const Image& input) {
    if (!lane_) lane_ = backend().make_lane();
    const auto same = identical(run(backend(), *lane_, pipeline, input),
                                run(reference_backend(), pipeline, input));
    EXPECT_TRUE(same) << pipeline << " on " << to_string(input.shape());
    return same;
  }

  bool matches(const std::string& pipeline, const Shape& shape) {
    return matches(pipeline, textured(shape, seed_++));
  }

 private:
  std::unique_ptr<Lane> lane_;
  unsigned seed_ = 0;
};

INSTANTIATE_TEST_SUITE_P(On, Parity, ::testing::ValuesIn(kFastBackends), name_of_parameter);

TEST_P(Parity, EveryStepOnEveryTypeAndAwkwardSize) {
  for (const StepSpec& step : catalogue()) {
    for (const Shape& shape : shapes_for(step.accepts)) {
      for (std::size_t i = 0; i < step.examples.size(); ++i)
        ASSERT_TRUE(matches(example_of(step, i), shape));
    }
  }
}

// Any run of steps may be fused, so this tries each pair and triple that the types allow.
TEST_P(Parity, EveryShortChain) {
  std::vector<std::vector<const StepSpec*>> chains;
  for (const StepSpec& first : catalogue()) {
    for (const StepSpec& second : catalogue()) {
      chains.push_back({&first, &second});
      for (const StepSpec& third : catalogue()) chains.push_back({&first, &second, &third});
    }
  }
  std::mt19937 random(3);
  int fused = 0;
  for (const Shape& shape : shapes_for(Accepts::any_image())) {
    for (const auto& chain : chains) {
      std::string pipeline;
      for (const StepSpec* step : chain) pipeline += example_of(*step, random()) + " | ";
      std::size_t stages = 0;
      if (refusal([&] { stages = plan_for(backend(), pipeline, shape).stages.size(); }) !=
          "(not refused)")
        continue;
      // Chains that are not fused repeat the test above, so one size will do.
      if (stages == chain.size() && shape.width != 129) continue;
      fused += stages < chain.size() ? 1 : 0;
      ASSERT_TRUE(matches(pipeline, shape));
    }
  }
  EXPECT_GT(fused, 0);
}

TEST_P(Parity, EachBlurThatFusesIntoCanny) {
  for (int size = 1; size <= 17; size += 2) {
    for (const Shape& shape : shapes_for({{Type::kU8}})) {
      const std::string blur = "gray | gaussian size=" + std::to_string(size);
      ASSERT_TRUE(matches(blur + " | canny low=5 high=60", shape));
      ASSERT_TRUE(matches(blur + " sigma=1.3 | canny", shape));
    }
  }
}

TEST_P(Parity, EveryRecipe) {
  for (const Recipe& recipe : recipes()) {
    for (const Type type : kImageTypes) ASSERT_TRUE(matches(recipe.text, Shape{type, 701, 403, 3}));
  }
}

TEST_P(Parity, VeryLongAndVeryTallImages) {
  for (const Shape& shape : {Shape{Type::kU8, 300'001, 2, 3}, Shape{Type::kU8, 2, 300'001, 3}}) {
    ASSERT_TRUE(matches("gray as g | gaussian sigma=3 as s | canny\noutput g, s, result", shape));
  }
}

TEST_P(Parity, FloatsOfEveryMagnitude) {
  std::mt19937 random(5);
  for (const int exponent : {-140, -125, 0, 127}) {
    const Image image = draw({Type::kF32, 150, 40, 3}, [&](int, int, int) {
      return std::ldexp(std::uniform_real_distribution(-1.999, 1.999)(random), exponent);
    });
    ASSERT_TRUE(
        matches("gaussian as blurred | gray as g | canny\noutput blurred, g, result", image));
  }
}

TEST_P(Parity, ConversionsToAndFromMasks) {
  const auto converted = [](Backend& backend, const Image& image) {
    const auto lane = backend.make_lane();
    const Type to = image.type() == Type::kMask ? Type::kU8 : Type::kMask;
    Data result = lane->fetch(*lane->convert(*lane->load(image.clone()), to));
    lane->finish();
    return std::get<Image>(std::move(result));
  };
  for (const Shape& shape :
       shapes_for({{Type::kU8, Type::kU16, Type::kF32, Type::kLabels, Type::kMask}, true})) {
    const Image image = draw(shape, [](int x, int y, int) { return (x * x + y) % 3; });
    ASSERT_TRUE(identical(converted(backend(), image), converted(reference_backend(), image)))
        << to_string(shape);
  }
}

TEST(Catalogue, ExamplesCoverEveryParameter) {
  for (const StepSpec& step : catalogue()) {
    ASSERT_FALSE(step.examples.empty()) << step.name;
    for (const ParameterSpec& parameter : step.parameters) {
      EXPECT_THAT(step.examples, ::testing::Contains(::testing::HasSubstr(parameter.name + "=")));
    }
  }
}

TEST(Catalogue, StepsGiveTheShapesAndValuesThatItPromises) {
  for (const StepSpec& step : catalogue()) {
    for (const Type type : step.accepts.types) {
      const Image input = textured({type, 20, 10, step.accepts.one_channel ? 1 : 3});
      const std::string pipeline = example_of(step, 0);
      const Execution result = run(reference_backend(), pipeline, input);
      EXPECT_EQ(std::get<Image>(result.outputs[0]).shape(),
                plan_for(reference_backend(), pipeline, input.shape()).shapes.back());
      EXPECT_EQ(result.values.size(), step.values.size());
      for (const ValueSpec& value : step.values)
        EXPECT_TRUE(result.values.contains("step1." + value.name));
    }
  }
}

TEST(Catalogue, NoPixelAffectsAResultBeyondTheStepsReach) {
  const Shape shape{Type::kF32, 201, 1, 1};
  const Image dark = Image::zeros(shape);
  const Image dot = draw(shape, [](int x, int, int) { return x == 100 ? 1e6 : 0; });
  for (const StepSpec& step : catalogue()) {
    for (std::size_t i = 0; i < step.examples.size(); ++i) {
      const std::string pipeline = example_of(step, i);
      const Plan plan = plan_for(reference_backend(), pipeline, shape);
      const std::optional<int> reach = step.reach(shape, plan.stages[0].steps[0].arguments);
      if (!reach) continue;
      const Image before = result_of(reference_backend(), pipeline, dark);
      const Image after = result_of(reference_backend(), pipeline, dot);
      int farthest = 0;
      for (int x = 100; x < shape.width; ++x) {
        if (sample_at(before, x, 0) != sample_at(after, x, 0)) farthest = x - 100;
      }
      EXPECT_EQ(farthest, *reach) << pipeline;
    }
  }
}

}  // namespace
}  // namespace cytomill::test
