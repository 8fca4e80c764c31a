// Inputs with the longest chains, the most objects and the widest plateaus. They are large enough
// that work which grew with the square of their area would not end.

#include <algorithm>
#include <future>
#include <map>
#include <tuple>

#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

struct Pattern {
  std::function<bool(int x, int y, int side)> is_set;
  // How many 4-connected parts it has.
  std::function<double(int side)> parts;
};

// A path one pixel wide, from the top left corner to the middle: square rings, each cut just below
// its top left corner and joined there to the next.
bool is_on_spiral(int x, int y, int side) {
  const int ring = std::min({x, y, side - 1 - x, side - 1 - y});
  return (ring % 2 == 0) != (x == ring && y == ring + 1);
}

const std::map<std::string, Pattern> kPatterns = {
    {"spiral", {is_on_spiral, [](int) { return 1; }}},
    {"checkerboard",
     {[](int x, int y, int) { return (x + y) % 2 == 0; },
      [](int side) { return side * side / 2; }}},
    {"dots",
     {[](int x, int y, int) { return x % 2 == 0 && y % 2 == 0; },
      [](int side) { return side * side / 4; }}},
    {"comb",
     {[](int x, int y, int side) { return x % 2 == 0 || y == side - 1; }, [](int) { return 1; }}},
    {"all_set", {[](int, int, int) { return true; }, [](int) { return 1; }}},
    {"none_set", {[](int, int, int) { return false; }, [](int) { return 0; }}},
    {"corner", {[](int x, int y, int) { return x + y == 0; }, [](int) { return 1; }}},
    {"all_but_corner", {[](int x, int y, int) { return x + y > 0; }, [](int) { return 1; }}},
};

const std::vector<std::string> kPipelines = {
    "label | measure intensity=input",
    "label connectivity=4 | filter thickness=2.. | paint image=input",
    "fill_holes",
    "distance",
    "cutout x=9 y=9 gap=0",
    "peaks height=1",
    "peaks radius=2 mask=input",
    // Every part floods one plateau.
    "label connectivity=4 as parts | convert from=input scale=0 | watershed markers=parts",
    // Only the first pixel floods, and only along the pattern.
    ("convert to=f32 | convolve kernel=[0 -1 0; -1 1 0; 0 0 0] | threshold value=0\n"
     "label connectivity=4 | filter label=1..1 as first\n"
     "watershed from=input markers=first mask=input"),
    ("distance as depth | peaks height=0.5 mask=input | label as tops\n"
     "watershed from=depth markers=tops mask=input invert=true"),
    "regions similarity=0.5 | merge_regions image=input min_area=50",
};

class WorstCases : public BackendTest,
                   public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override { use_backend(std::get<0>(GetParam())); }

  static const Pattern& pattern() { return kPatterns.at(std::get<1>(GetParam())); }

  static Image image(int side) {
    return draw({Type::kU8, side, side, 1},
                [&](int x, int y, int) { return pattern().is_set(x, y, side) ? 200 : 0; });
  }
};

class WorstCaseParity : public WorstCases {
 protected:
  void check(int side, int clients) {
    const Image input = image(side);
    for (const std::string& pipeline : kPipelines) {
      const Execution expected = run(reference_backend(), pipeline, input);
      std::vector<std::future<void>> running;
      running.reserve(clients);
      for (int i = 0; i < clients; ++i) {
        running.push_back(std::async(std::launch::async, [&] {
          EXPECT_TRUE(identical(run(backend(), pipeline, input), expected)) << pipeline;
        }));
      }
      for (auto& finished : running) finished.get();
    }
  }
};

auto each_pattern_on(const std::vector<std::string>& backends) {
  std::vector<std::string> names;
  names.reserve(kPatterns.size());
  for (const auto& entry : kPatterns) names.push_back(entry.first);
  return ::testing::Combine(::testing::ValuesIn(backends), ::testing::ValuesIn(names));
}

std::string name_of_case(const ::testing::TestParamInfo<WorstCases::ParamType>& info) {
  return std::get<0>(info.param) + "_" + std::get<1>(info.param);
}

INSTANTIATE_TEST_SUITE_P(On, WorstCases, each_pattern_on(kAllBackends), name_of_case);
INSTANTIATE_TEST_SUITE_P(On, WorstCaseParity, each_pattern_on(kFastBackends), name_of_case);

TEST_P(WorstCases, EveryPartOfALargeImageSurvivesAWatershed) {
  constexpr int kSide = 1000;
  const Image input = image(kSide);
  const Execution result = run(backend(),
                               "label connectivity=4 as parts\n"
                               "watershed from=input markers=parts mask=input as flooded\n"
                               "distance from=input | peaks height=1 mask=input as tops\n"
                               "measure from=flooded intensity=tops as objects\n"
                               "output objects, parts, flooded",
                               input);
  EXPECT_EQ(result.values.at("objects.count"), pattern().parts(kSide));
  EXPECT_TRUE(identical(std::get<Image>(result.outputs[2]), std::get<Image>(result.outputs[1])));
  EXPECT_THAT(column_of(result, "max"), ::testing::Each(255));
}

TEST_P(WorstCaseParity, OnASmallImage) {
  check(70, 1);
}

// The dots are a million objects.
TEST_P(WorstCaseParity, OnALargeImageForSeveralClientsAtOnce) {
  check(2000, 4);
}

}  // namespace
}  // namespace cytomill::test
