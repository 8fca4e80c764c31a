// Small inputs whose objects are known, on every back end.

#include <cmath>
#include <numbers>
#include <string_view>

#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::Contains;
using ::testing::DoubleEq;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

using Sketch = std::vector<std::string_view>;

// A digit is a level, '#' is 1, and '.' is 0.
Image sketch(const Sketch& rows, Type type = Type::kU8) {
  return draw({type, static_cast<int>(rows[0].size()), static_cast<int>(rows.size()), 1},
              [&](int x, int y, int) {
                const char letter = rows[y][x];
                if (letter == '.') return 0;
                return letter == '#' ? 1 : letter - '0';
              });
}

class Segmentation : public OnEachBackend {
 protected:
  ::testing::AssertionResult gives(const std::string& pipeline, const Sketch& input,
                                   const Sketch& expected) {
    const Image result = result_of(backend(), pipeline, sketch(input));
    return identical(result, sketch(expected, result.type()));
  }

  std::vector<double> measured(const std::string& name, const Image& input,
                               const std::string& pipeline = "label | measure") {
    return column_of(run(backend(), pipeline, input), name);
  }
};

INSTANTIATE_TEST_SUITE_P(On, Segmentation, ::testing::ValuesIn(kAllBackends), name_of_parameter);

TEST_P(Segmentation, ObjectsAreNumberedByTheirFirstPixel) {
  const Sketch mask = {"..#.#.#", "#.#.#.#", "#.###.#", ".....#."};
  EXPECT_TRUE(gives("label", mask, {"..1.1.1", "2.1.1.1", "2.111.1", ".....1."}));
  EXPECT_TRUE(gives("label connectivity=4", mask, {"..1.1.2", "3.1.1.2", "3.111.2", ".....4."}));
}

TEST_P(Segmentation, AHoleIsBackgroundThatIsNotFourConnectedToTheBorder) {
  EXPECT_TRUE(
      gives("fill_holes", {".#..#.#", "#.#.#.#", ".#..###"}, {".#..#.#", "###.#.#", ".#..###"}));
}

TEST_P(Segmentation, TheBorderIsNotBackgroundForDistances) {
  EXPECT_TRUE(gives("distance", {"###.##"}, {"321.12"}));
  EXPECT_TRUE(gives("distance", {"####", "####", "####"}, {"5555", "5555", "5555"}));
}

TEST_P(Segmentation, APeakMustStandAtLeastItsHeightAboveItsPass) {
  EXPECT_TRUE(gives("peaks height=2", {"1955756599"}, {".#..#...##"}));
  EXPECT_TRUE(gives("peaks height=2.01", {"1955756599"}, {".#......##"}));
  EXPECT_TRUE(gives("peaks height=100", {"33", "33"}, {"##", "##"}));
}

TEST_P(Segmentation, EveryPartOfAMaskGetsAPeak) {
  EXPECT_TRUE(gives("peaks radius=3", {"9.21.1"}, {"#....."}));
  EXPECT_TRUE(gives("peaks radius=3 mask=input", {"9.21.1"}, {"#.#..#"}));
}

TEST_P(Segmentation, APlateauIsSharedEquallyBetweenItsMarkers) {
  const Image plateau = draw({Type::kU8, 20, 9, 1}, [](int x, int, int) {
    if (x == 0 || x == 19) return 1;
    return x == 1 || x == 18 ? 0 : 100;
  });
  EXPECT_THAT(measured("area", plateau,
                       "threshold value=1 as high | threshold from=input value=0\n"
                       "subtract with=high | label as ends\n"
                       "mask from=input with=high | watershed markers=ends | measure"),
              ElementsAre(90, 90));
}

TEST_P(Segmentation, WatershedTiesGoUpAndThenLeft) {
  const std::string pipeline = "label as m | convert from=input scale=0 | watershed markers=m";
  EXPECT_TRUE(gives(pipeline, {"#...#"}, {"11122"}));
  EXPECT_TRUE(gives(pipeline, {"..#", "...", "#.."}, {"111", "211", "221"}));
}

TEST_P(Segmentation, TheFloodStaysInsideItsMask) {
  EXPECT_TRUE(gives("threshold value=5 | label as m | watershed from=input markers=m mask=input",
                    {"11.19.9", "1..1..1"}, {"...11.2", "...1..2"}));
}

TEST_P(Segmentation, ACutoutBridgesGapsAndKeepsWhatLiesInside) {
  const Sketch edges = {"..............", "..............", "..####..####..", "..#........#..",
                        "..#........#..", "..#........#..", "..#........#..", "..#......#.#..",
                        "..##########..", "..............", ".............."};
  const Execution bridged = run(backend(), "cutout x=4 y=5 gap=2", sketch(edges));
  const auto& mask = std::get<Image>(bridged.outputs[0]);
  EXPECT_THAT(bridged.warnings, IsEmpty());
  EXPECT_EQ(count_set(result_of(backend(), "crop x=2 y=3 width=10 height=6", mask)), 60);
  EXPECT_THAT(count_set(mask), ::testing::AllOf(::testing::Ge(68), ::testing::Le(70)));

  const Execution leaked = run(backend(), "cutout x=4 y=5 gap=1", sketch(edges));
  EXPECT_EQ(count_set(std::get<Image>(leaked.outputs[0])), 0);
  EXPECT_THAT(leaked.warnings, ElementsAre(HasSubstr("leaks to the border")));
}

TEST_P(Segmentation, AFlatImageIsOneRegionAndHasNoObjects) {
  const Image flat = draw({Type::kU8, 32, 32, 1}, [](int, int, int) { return 77; });
  EXPECT_THAT(measured("area", flat, "regions | measure"), ElementsAre(1024));
  EXPECT_THAT(measured("area", flat, "regions similarity=1 | measure"), ElementsAre(1024));
  EXPECT_THAT(measured("mean", flat, "threshold method=otsu | label | measure intensity=input"),
              IsEmpty());
}

TEST_P(Segmentation, SmallRegionsJoinTheirNearestNeighbourInColour) {
  const std::string pipeline = "regions similarity=0.9 | merge_regions image=input ";
  const Image bands = draw({Type::kU8, 50, 4, 1}, [](int x, int, int) {
    return std::array{20, 20, 190, 250, 250}.at(x / 10);
  });
  EXPECT_THAT(measured("area", bands, pipeline + "min_area=40 | measure"), ElementsAre(80, 40, 80));
  EXPECT_THAT(measured("area", bands, pipeline + "min_area=41 | measure"), ElementsAre(80, 120));
  EXPECT_THAT(measured("area", bands, pipeline + "distance=0.3 | measure"), ElementsAre(80, 120));
  EXPECT_THAT(measured("area", bands, pipeline + "min_area=999 | measure"), ElementsAre(200));
}

TEST_P(Segmentation, LinesAndDotsHaveFiniteMeasurements) {
  const Image lines = sketch({"###.#.#.....#.#", "....#..#...#...", "....#...#.#...."});
  EXPECT_THAT(measured("orientation", lines), ElementsAre(0, 90, DoubleEq(45), DoubleEq(-45), 0));
  EXPECT_THAT(measured("minor_axis", lines), Each(0));
  const double straight = 4 * std::sqrt(2.0 / 3);
  const double slanted = straight * std::numbers::sqrt2;
  EXPECT_THAT(measured("elongation", lines),
              ::testing::Pointwise(DoubleEq(), {straight, straight, slanted, slanted, 1.0}));
  EXPECT_THAT(measured("thickness", lines), Each(2));
}

TEST_P(Segmentation, AShapeMeasuresTheSameFarFromTheOrigin) {
  const Image pair =
      draw({Type::kMask, 999'999, 4, 1}, [](int x, int y, int) { return x % 999'990 <= y; });
  for (const char* name : {"major_axis", "minor_axis", "orientation"}) {
    const std::vector<double> both = measured(name, pair);
    EXPECT_THAT(both, ElementsAre(::testing::Gt(1), both.at(0))) << name;
  }
}

TEST_P(Segmentation, AFilterIncludesTheEndsOfItsRangesAndRenumbers) {
  const Sketch parts = {"#.........", "..22.3333.", ".........."};
  EXPECT_TRUE(gives("label | filter area=2..4", parts, {"..........", "..11.2222.", ".........."}));
  EXPECT_TRUE(gives("label | filter touches_border=true", parts,
                    {"1.........", "..........", ".........."}));
  EXPECT_TRUE(gives("label | filter intensity=input mean=3..", parts,
                    {"..........", ".....1111.", ".........."}));
}

TEST_P(Segmentation, APixelSizeFollowsAResize) {
  const Image square =
      draw({Type::kU8, 40, 40, 1}, [](int x, int y, int) { return x < 20 && y < 20; });
  for (const std::string scale : {"1", "0.5"}) {
    // The tests' pixel size is 0.3.
    EXPECT_THAT(measured("area_um2", square,
                         "resize scale=" + scale + " | label | filter area_um2=1.. | measure"),
                ElementsAre(DoubleNear(36, 1e-9)));
  }
}

TEST_P(Segmentation, PaintRoundsMeansToEven) {
  EXPECT_TRUE(gives("label | paint image=input", {"12.23.9"}, {"22.22.9"}));
}

TEST_P(Segmentation, AnOutlineLiesInsideItsObject) {
  const Sketch block = {".....", ".222.", ".222.", ".222.", "....."};
  EXPECT_TRUE(gives("label | overlay image=input color=[7 0 0] | channel index=0", block,
                    {".....", ".777.", ".727.", ".777.", "....."}));
  EXPECT_TRUE(gives("threshold value=0 | overlay image=input color=[0 0 7] | channel index=2",
                    block, {".....", ".777.", ".777.", ".777.", "....."}));
}

TEST_P(Segmentation, LabelsDoNotOverflowSixteenBits) {
  const Image dots =
      draw({Type::kU8, 600, 600, 1}, [](int x, int y, int) { return x % 2 == 0 && y % 2 == 0; });
  const Execution result = run(backend(), "label as l | measure as m\noutput m, l", dots);
  EXPECT_THAT(result.values, ElementsAre(Pair("l.count", 90'000), Pair("m.count", 90'000)));
  EXPECT_EQ(column_of(result, "label").size(), 90'000);
  EXPECT_THAT(column_of(result, "label"), Contains(90'000));
  EXPECT_EQ(sample_at(std::get<Image>(result.outputs[1]), 598, 598), 90'000);
}

TEST_P(Segmentation, LargeNumbersOfObjectsAreRefusedWhereEachNeedsMemory) {
  const Image board =
      draw({Type::kMask, 4001, 2000, 1}, [](int x, int y, int) { return (x + y) % 2; });
  EXPECT_THAT(refusal([&] { run(backend(), "label connectivity=4 | measure", board); }),
              HasSubstr("there are 4001000 objects; the limit is 4000000"));
}

}  // namespace
}  // namespace cytomill::test
