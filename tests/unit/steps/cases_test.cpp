// Small inputs whose right answers are known, on every back end.

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <future>
#include <random>

#include "codec/codec.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

class Cases : public OnEachBackend {};

INSTANTIATE_TEST_SUITE_P(On, Cases, ::testing::ValuesIn(kAllBackends), name_of_parameter);

Image step_edge(Type type, double height) {
  return draw({type, 64, 64, 1}, [=](int x, int, int) { return x < 32 ? 0 : height; });
}

TEST_P(Cases, AStepEdgeGivesOneLineThatReachesBothBorders) {
  const Image line = draw({Type::kMask, 64, 64, 1}, [](int x, int, int) { return x == 31; });
  for (const auto& [type, height] : {std::pair{Type::kU8, 200.0}, std::pair{Type::kU16, 65535.0},
                                     std::pair{Type::kF32, double{FLT_MAX}}}) {
    EXPECT_TRUE(
        identical(result_of(backend(), "canny low=50 high=150", step_edge(type, height)), line));
  }
}

TEST_P(Cases, AThresholdMustBeExceeded) {
  const Image edge = step_edge(Type::kU8, 10);  // Sobel gives 40.
  EXPECT_EQ(count_set(result_of(backend(), "canny low=1 high=40", edge)), 0);
  EXPECT_EQ(count_set(result_of(backend(), "canny low=1 high=39.99", edge)), 64);
  EXPECT_EQ(count_set(result_of(backend(), "canny low=1 high=1e300", edge)), 0);
}

TEST_P(Cases, RatiosFollowTheLargestGradient) {
  EXPECT_THAT(
      run(backend(), "canny high_ratio=0.5 low_ratio=0.25 as e", step_edge(Type::kU16, 65535))
          .values,
      ElementsAre(Pair("e.high", 131070), Pair("e.low", 32767.5)));
  const Execution flat = run(backend(), "gray | canny", step_edge(Type::kU8, 0));
  EXPECT_THAT(flat.values, ElementsAre(Pair("step2.high", 0), Pair("step2.low", 0)));
  EXPECT_EQ(count_set(std::get<Image>(flat.outputs[0])), 0);
}

// A band 8 pixels wide that winds from the top left corner to the middle, and fades within its
// first 200 pixels from `first` to a faint 20.
Image spiral(int side, int first) {
  Image image = Image::zeros({Type::kU8, side, side, 1});
  const std::array<int, 4> step_x = {1, 0, -1, 0};
  int x = 8;
  int y = 8;
  int travelled = 0;
  for (int leg = 0, length = side - 24; length > 16;
       ++leg, length -= leg > 2 && leg % 2 == 1 ? 16 : 0) {
    for (int i = 0; i < length; ++i, x += step_x.at(leg % 4), y += step_x.at((leg + 3) % 4)) {
      const int level = std::max(20, first - travelled++ / 4);
      for (int row = y; row < y + 8; ++row) std::fill_n(image.row<std::uint8_t>(row) + x, 8, level);
    }
  }
  return image;
}

TEST_P(Cases, HysteresisFollowsAWeakSpiralToItsEnd) {
  const Image image = spiral(2048, 70);
  const Image every_ridge = result_of(backend(), "canny low=50 high=50", image);
  EXPECT_GT(count_set(every_ridge), 500'000);
  EXPECT_LT(count_set(result_of(backend(), "canny low=150 high=150", image)), 400);
  EXPECT_TRUE(identical(result_of(backend(), "canny low=50 high=150", image), every_ridge));
  EXPECT_EQ(count_set(result_of(backend(), "canny low=50 high=150", spiral(2048, 20))), 0);
}

TEST_P(Cases, LanesShareNoState) {
  const Image impulse = draw({Type::kF32, 33, 33, 1},
                             [](int x, int y, int) { return x == 16 && y == 16 ? 1000 : 0; });
  const auto client = [&](const std::string& pipeline, double centre) {
    const auto lane = backend().make_lane();
    for (int i = 0; i < 50; ++i) {
      const Execution result = run(backend(), *lane, pipeline, impulse);
      ASSERT_NEAR(sample_at(std::get<Image>(result.outputs[0]), 16, 16), centre, 0.0005);
    }
  };
  std::vector<std::future<void>> clients;
  for (int i = 0; i < 4; ++i) {
    clients.push_back(std::async(std::launch::async, client, "gaussian sigma=1", 159.156));
    clients.push_back(std::async(std::launch::async, client, "gaussian sigma=3", 17.685));
  }
  for (auto& finished : clients) finished.get();
}

TEST_P(Cases, AFlatImageStaysFlatAtTheTopOfItsRange) {
  for (const auto& [type, top] : {std::pair{Type::kU8, 255.0}, std::pair{Type::kU16, 65535.0}}) {
    const Image white = draw({type, 9, 7, 3}, [level = top](int, int, int) { return level; });
    for (const char* blur :
         {"gaussian size=9", "gaussian sigma=0.1", "gaussian size=801 sigma=100"}) {
      EXPECT_TRUE(identical(result_of(backend(), blur, white), white)) << blur;
    }
    EXPECT_EQ(sample_at(result_of(backend(), "gray", white), 8, 6), top);
  }
}

TEST_P(Cases, FloatsNeitherOverflowNorBecomeNegativeZero) {
  const auto flat = [](double level) {
    return draw({Type::kF32, 5, 5, 3}, [=](int, int, int) { return level; });
  };
  for (int size = 11; size < 40; size += 2) {
    const std::string pipeline = "gaussian size=" + std::to_string(size) + " | gray";
    EXPECT_TRUE(std::isfinite(sample_at(result_of(backend(), pipeline, flat(-FLT_MAX)), 2, 2)))
        << size;
  }
  const Image faint =
      draw({Type::kF32, 1, 1, 3}, [](int, int, int c) { return c == 1 ? -0.0 : -FLT_TRUE_MIN; });
  EXPECT_FALSE(std::signbit(sample_at(result_of(backend(), "gray", faint), 0, 0)));
}

TEST_P(Cases, AMaskPassesAsAnImage) {
  const Image image = result_of(backend(), "canny | gaussian size=1", step_edge(Type::kU8, 200));
  EXPECT_TRUE(identical(
      image, draw({Type::kU8, 64, 64, 1}, [](int x, int, int) { return x == 31 ? 255 : 0; })));
}

TEST_P(Cases, AStepCanUseAnEarlierStepsValue) {
  const Image edge = step_edge(Type::kU8, 100);
  const Execution result = run(
      backend(),
      "canny high_ratio=0.5 as first | canny from=input low=first.low high=(3*step1.high)", edge);
  EXPECT_EQ(result.values.at("step2.low"), 80);
  EXPECT_EQ(result.values.at("step2.high"), 600);
  EXPECT_EQ(count_set(std::get<Image>(result.outputs[0])), 0);
}

TEST_P(Cases, ALaneIsFitForUseAfterARefusal) {
  const Image edge = step_edge(Type::kU8, 100);
  const auto lane = backend().make_lane();
  EXPECT_THAT(
      refusal([&] {
        run(backend(), *lane, "canny high_ratio=0.5 as e | gaussian sigma=e.high", edge);
      }),
      HasSubstr("step 2 (gaussian): sigma must be a number from 0.1 to 100, or auto, not 200"));
  const Execution after = run(backend(), *lane, "gaussian", edge);
  EXPECT_TRUE(identical(after, run(reference_backend(), "gaussian", edge)));
  EXPECT_THAT(after.stages,
              ::testing::Not(::testing::Contains(::testing::Field(&StageTime::name, "canny"))));
}

TEST_P(Cases, SixteenBitsAreNotClipped) {
  constexpr std::array kLevels = {255, 256, 4095, 65535};
  const Image levels = draw({Type::kU16, 4, 1, 1}, [&](int x, int, int) { return kLevels.at(x); });
  for (const Format format : {Format::kTiff, Format::kPng}) {
    const std::string file = encode(levels, format);
    const Image image = decode(inspect_file(file));
    EXPECT_EQ(run(backend(), "stats as s", image).values.at("s.mean"), 17535.25);
    EXPECT_EQ(count_set(result_of(backend(), "threshold value=255", image)), 3);
  }
}

TEST_P(Cases, GradientsNeitherOverflowNorLoseTheirSign) {
  const Image rising = step_edge(Type::kU16, 65535);
  EXPECT_EQ(sample_at(result_of(backend(), "sobel axis=x", rising), 31, 9), 262140);
  EXPECT_EQ(sample_at(result_of(backend(), "invert | sobel axis=x", rising), 31, 9), -262140);
  EXPECT_EQ(sample_at(result_of(backend(), "sobel", rising), 31, 9), 65535);
  EXPECT_EQ(sample_at(result_of(backend(), "sobel axis=x", step_edge(Type::kF32, -FLT_MAX)), 31, 9),
            -FLT_MAX);
}

TEST_P(Cases, AnImageOfOneValueHasNoForegroundAndNoSpread) {
  for (const Type type : {Type::kU8, Type::kU16, Type::kF32}) {
    const Image flat = draw({type, 32, 32, 1}, [](int, int, int) { return 77; });
    for (const std::string arguments :
         {"method=otsu", "method=triangle", "scale=0.5", "invert=true", "method=adaptive"}) {
      EXPECT_EQ(count_set(result_of(backend(), "threshold " + arguments, flat)), 0) << arguments;
    }
    EXPECT_THAT(run(backend(), "threshold as t", flat).values,
                ElementsAre(Pair("t.threshold", 77)));
    EXPECT_THAT(run(backend(), "focus", flat).values, ::testing::Each(Pair(::testing::_, 0)));
    EXPECT_TRUE(identical(result_of(backend(), "normalize", flat), Image::zeros(flat.shape())));
  }
}

TEST_P(Cases, OtsuTakesTheLowestOfEqualMaxima) {
  const Image thirds =
      draw({Type::kU16, 300, 200, 1}, [](int x, int, int) { return 20001 * (1 + x % 3); });
  EXPECT_EQ(run(backend(), "threshold as t", thirds).values.at("t.threshold"), 20001);
}

TEST_P(Cases, TheAutomaticFloorSilencesAnEmptyFieldAtAnyDepth) {
  std::mt19937 random(1);
  for (const auto& [type, unit] :
       {std::pair{Type::kU8, 1.0}, std::pair{Type::kU16, 16.0}, std::pair{Type::kF32, 0.001}}) {
    const auto field = [&, shape = Shape{type, 300, 200, 1}, step = unit](double spot) {
      return draw(shape, [&](int x, int y, int) {
        return step * std::normal_distribution(x < 10 && y < 10 ? spot : 30, 3.0)(random);
      });
    };
    EXPECT_GT(count_set(result_of(backend(), "threshold", field(30))), 20'000);
    EXPECT_EQ(count_set(result_of(backend(), "threshold floor=auto", field(30))), 0);
    EXPECT_EQ(count_set(result_of(backend(), "threshold floor=auto", field(90))), 100);
  }
}

TEST_P(Cases, FloatSumsLoseNothing) {
  // A running sum in floats or doubles would forget the small samples once it had met the spikes.
  const Image spikes = draw({Type::kF32, 100, 1, 1},
                            [](int x, int, int) { return x < 2 ? (1 - 2 * x) * 1e30 : 0.1; });
  EXPECT_EQ(sample_at(result_of(backend(), "mean radius=3", spikes), 5, 0), 0.1F);
  EXPECT_DOUBLE_EQ(run(backend(), "stats as s", spikes).values.at("s.mean"), 0.98 * 0.1F);

  const Image offset = draw({Type::kF32, 90, 70, 3}, [](int x, int, int) { return 16e6 + x % 2; });
  EXPECT_THAT(run(backend(), "stats as s", offset).values,
              ElementsAre(Pair("s.max", 16e6 + 1), Pair("s.mean", 16e6 + 0.5), Pair("s.min", 16e6),
                          Pair("s.stddev", 0.5)));
}

TEST_P(Cases, TiesRoundToEvenAndEachFusedStepRounds) {
  const Image ramp = draw({Type::kU8, 4, 1, 1}, [](int x, int, int) { return 2 * x + 1; });
  EXPECT_EQ(
      encode(result_of(backend(), "convert scale=0.5 | convert scale=10", ramp), Format::kRaw),
      std::string({0, 20, 20, 40}));
  EXPECT_EQ(
      encode(result_of(backend(), "convert offset=250 | convert offset=-250", ramp), Format::kRaw),
      std::string({1, 3, 5, 5}));
}

}  // namespace
}  // namespace cytomill::test
