// Tiles must give what one piece does.

#include <fmt/core.h>

#include <cmath>
#include <latch>
#include <regex>
#include <set>

#include "codec/geojson.h"
#include "core/image/components.h"
#include "pipeline/recipes/recipes.h"
#include "server/slides/scheduled_tiles.h"
#include "tests/unit/slide/tiled_runs.h"
#include "tests/unit/support/hooked_backend.h"
#include "tests/unit/support/random_pipeline.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// A slide has one input, so the further ones of support.h are made from it, as is a first one that
// is a mask or labels.
std::string from_one_input(std::string pipeline, Type first) {
  constexpr int kStepsBefore = 10;
  const char* base = first == Type::kLabels ? "filter from=parts" : "convert from=input";
  if (first == Type::kMask) base = "or from=bright with=bright";
  pipeline = std::regex_replace(pipeline, std::regex(R"(\binput\b)"), "base");
  std::string moved;
  for (std::smatch found; std::regex_search(pipeline, found, std::regex(R"(\bstep(\d+))"));
       pipeline = found.suffix()) {
    moved += found.prefix().str() + "step" + std::to_string(std::stoi(found[1]) + kStepsBefore);
  }
  return fmt::format(
      "convert to=f32 as deep | gray as grey | sobel as other | threshold from=grey as bright | "
      "label as parts\n"
      "convert from=other to=u8 as map | peaks from=other radius=3 | label as seeds | overlay "
      "from=parts image=deep as color | overlay from=seeds image=input as inks | {} as "
      "base\n{}{}",
      base, moved, pipeline);
}

Image file_for(Shape shape) {
  if (shape.type == Type::kMask || shape.type == Type::kLabels) shape.type = Type::kU8;
  return textured({shape.type, 83, 61, shape.channels});
}

bool has_untiled_step(const std::string& pipeline) {
  return std::regex_search(pipeline,
                           std::regex(R"(\b(crop|resize|cutout|regions|merge_regions)\b)"));
}

Image noise(int width, int height, double share) {
  return draw({Type::kU8, width, height}, [&](int x, int y, int) {
    return std::hash<std::string>()(fmt::format("{},{}", x, y)) % 100 <
           static_cast<unsigned>(100 * share);
  });
}

using Slides = OnEachBackend;
INSTANTIATE_TEST_SUITE_P(On, Slides, ::testing::ValuesIn(kAllBackends), name_of_parameter);

TEST_P(Slides, EveryExampleOfEveryStepComesOutAsInOnePiece) {
  std::set<std::string> compared;
  for (const StepSpec& spec : image_steps()) {
    for (const Type type : spec.accepts.types) {
      const Image image =
          file_for({type, 0, 0, spec.accepts.one_channel || type == Type::kMask ? 1 : 3});
      for (const std::string& example : spec.examples) {
        const std::string pipeline = from_one_input(spec.name + " " + example, type);
        SCOPED_TRACE(fmt::format("{} {} on {}", spec.name, example, type_name(type)));
        if (refusal([&] { whole_plan(pipeline, image); }) != "(not refused)") continue;
        compared.insert(spec.name);
        if (has_untiled_step(spec.name)) {
          EXPECT_THAT(refusal([&] { in_tiles(backend(), pipeline, image, 32); }),
                      HasSubstr("level 0 fits in one piece"));
        } else {
          EXPECT_TRUE(identical(in_tiles(backend(), pipeline, image, 25).execution,
                                in_one_piece(pipeline, image)));
        }
      }
    }
  }
  EXPECT_EQ(compared.size(), image_steps().size());
}

TEST_P(Slides, EveryExampleThatReadsTablesComesOutAsInOnePiece) {
  const Image image = file_for({});
  for (const StepSpec& spec : steps_that_read_tables()) {
    for (const std::string& example : spec.examples) {
      const std::string pipeline =
          from_one_input(kExampleTables + spec.name + " " + example, Type::kLabels);
      EXPECT_TRUE(identical(in_tiles(backend(), pipeline, image, 25).execution,
                            in_one_piece(pipeline, image)))
          << spec.name << " " << example;
    }
  }
}

TEST_P(Slides, LaterPassesCanUseWhatTablesGive) {
  const Image image = noise(97, 70, 0.3);
  const std::string pipeline =
      "label as parts | measure | classify column=area limits=[3] classes=[few many] as rows\n"
      "summarize column=area as s | keep from=parts table=rows column=area range=(s.mean).. as "
      "big\n"
      "grow distance=(s.median) | subtract_labels with=big as rings\n"
      "paint_column table=rows column=class as inks\n"
      "overlay from=rings image=input colors=inks as drawn\n"
      "measure from=rings parent=parts | join with=rows prefix=core as objects\n"
      "output drawn, rings, objects";
  const Execution expected = in_one_piece(pipeline, image);
  const Tiled actual = in_tiles(backend(), pipeline, image, 16, {.geojson = true});
  EXPECT_TRUE(identical(actual.execution, expected));
  EXPECT_THAT(actual.geojson, HasSubstr(R"("classification":{"name":"many")"));
  EXPECT_EQ(actual.geojson, encode_geojson(std::get<Image>(expected.outputs[1]),
                                           &std::get<Table>(expected.outputs[2])));
}

TEST_P(Slides, RandomPipelinesComeOutAsInOnePieceUnlessTheyWarn) {
  int compared = 0;
  for (unsigned seed = 1; seed <= 200; ++seed) {
    const RandomPipeline drawn = random_pipeline(seed);
    if (has_untiled_step(drawn.text)) continue;
    const std::string pipeline = from_one_input(drawn.text, drawn.input.type);
    const Image image = file_for(drawn.input);
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, pipeline));
    std::optional<Execution> expected;
    const std::string complaint = refusal([&] { expected = in_one_piece(pipeline, image); });
    const auto run_tiles = [&] {
      return in_tiles(backend(), pipeline, image, 16 + seed % 30,
                      {.overlap = seed % 2 == 0 ? 1000 : 12})
          .execution;
    };
    if (!expected) {
      EXPECT_THAT(refusal(run_tiles), ::testing::StartsWith("step ")) << complaint;
    } else if (const Execution actual = run_tiles(); actual.warnings.empty()) {
      EXPECT_TRUE(identical(actual, *expected));
      ++compared;
    }
  }
  EXPECT_GT(compared, 60);
}

TEST_P(Slides, NoiseIsJoinedAndOutlinedAcrossEverySeamAndCorner) {
  for (const double share : {0.1, 0.42, 0.6, 1.0}) {
    const Image image = noise(97, 70, share);
    for (const std::string first : {"label", "label connectivity=4", "fill_holes | label"}) {
      SCOPED_TRACE(fmt::format("{} at {}", first, share));
      const std::string pipeline =
          first + " as labels | measure intensity=input as objects | output labels, objects";
      const Execution expected = in_one_piece(pipeline, image);
      const Tiled actual = in_tiles(backend(), pipeline, image, 16, {.geojson = true});
      EXPECT_TRUE(identical(actual.execution, expected));
      EXPECT_EQ(actual.geojson, encode_geojson(std::get<Image>(expected.outputs[0]),
                                               &std::get<Table>(expected.outputs[1])));
    }
    const Image mask = result_of(reference_backend(), "threshold value=0", image);
    EXPECT_EQ(in_tiles(backend(), "threshold value=0", image, 16, {.overlap = 0, .geojson = true})
                  .geojson,
              encode_geojson(mask, nullptr));
  }
}

TEST_P(Slides, AWeakEdgeIsFollowedThroughEveryTileWithNoOverlap) {
  // A faint band that snakes down the image, with one bright spot at its far end.
  const Image snake = draw({Type::kU8, 120, 120}, [](int x, int y, int) {
    const bool is_link = (y - 4) / 16 % 2 == 0 ? x >= 108 && x < 116 : x >= 4 && x < 12;
    const bool is_band = (y - 4) % 16 < 8 && x >= 4 && x < 116;
    if (y < 4 || y >= 108 || (!is_link && !is_band)) return 0;
    return y >= 100 && x < 40 ? 20 + 4 * (40 - x) : 20;
  });
  const Execution expected = in_one_piece("canny low=30 high=400", snake);
  ASSERT_GT(count_set(std::get<Image>(expected.outputs[0])), 1000);
  EXPECT_TRUE(identical(
      in_tiles(backend(), "canny low=30 high=400", snake, 16, {.overlap = 0}).execution, expected));
}

// Pairs of touching discs, 21 pixels wide, and with `large`, two discs of 61.
Image discs(bool large) {
  return draw({Type::kU8, 300, 200}, [=](int x, int y, int) {
    if (x >= 200) return large && std::hypot(x - 250, y % 100 - 50) <= 30;
    return std::min(std::hypot(x % 28 - 8, y % 19 - 9), std::hypot(x % 28 - 16, y % 19 - 9)) <= 6 &&
           x < 196;
  });
}

constexpr const char* kSplit =
    "distance | gaussian sigma=1 as depth | peaks height=0.3 mask=input | label as seeds\n"
    "watershed from=depth markers=seeds mask=input invert=true as labels | measure as objects | "
    "output labels, objects";

TEST_P(Slides, ClumpsUpToTheOverlapAreExactAndTakeOnlyTheHaloThatTheyNeed) {
  const Image image = discs(false);
  for (const int overlap : {21, 1000}) {
    const Tiled actual = in_tiles(backend(), kSplit, image, 32, {.overlap = overlap});
    EXPECT_TRUE(identical(actual.execution, in_one_piece(kSplit, image)));
    EXPECT_LE(actual.widest_window, 32 + 2 * (21 + 4 + 21));
  }
}

// Clumps from a few pixels to the whole image, as the threshold falls.
std::string splitting(int threshold, const std::string& rest) {
  return fmt::format(
      "convert to=f32 | gaussian sigma=2 as depth | threshold value={} as inside\n"
      "peaks from=depth height=0.01 mask=inside | label as centres\n"
      "watershed from=depth markers=centres mask=inside invert=true as basins\n{}",
      threshold / 100.0, rest);
}

TEST_P(Slides, BasinsAreFoundFilteredAndMeasuredInOnePassWhateverTheirClumpsReach) {
  const Image image = noise(230, 170, 0.5);
  int repeated_tiles = 0;
  for (const int threshold : {46, 52, 56, 62}) {
    for (const std::string rest :
         {"measure intensity=depth as objects | output basins, centres, objects",
          "filter area=9.. intensity=depth max=0.57.. | filter label=3..40 thickness=2.5.. as "
          "kept\n"
          "measure intensity=[input depth] as objects | output kept, objects",
          "filter renumber=false perimeter=12.. touches_border=false | paint image=depth"}) {
      const std::string pipeline = splitting(threshold, rest);
      SCOPED_TRACE(pipeline);
      const Tiled actual = in_tiles(backend(), pipeline, image, 64);
      EXPECT_TRUE(identical(actual.execution, in_one_piece(pipeline, image)));
      EXPECT_EQ(actual.passes, 2);
      repeated_tiles += static_cast<int>(actual.runs.at("watershed")) - 12;
    }
  }
  EXPECT_THAT(repeated_tiles, ::testing::AllOf(::testing::Gt(0), ::testing::Lt(12 * 12)));
}

TEST_P(Slides, TheTableMatchesTheLabelsEvenWhereClumpsAreLargerThanTheOverlap) {
  const Image image = noise(230, 170, 0.5);
  for (const int overlap : {0, 3, 20}) {
    const Execution actual =
        in_tiles(
            backend(),
            splitting(49, "filter area=4.. as kept | measure as objects | output objects, kept"),
            image, 32, {.overlap = overlap})
            .execution;
    ASSERT_THAT(actual.warnings, ::testing::Contains(HasSubstr("larger than the overlap")));
    const Execution again = run(reference_backend(), "measure", std::get<Image>(actual.outputs[1]));
    for (const char* column : {"label", "area", "x", "y", "perimeter"})
      EXPECT_EQ(column_of(actual, column), column_of(again, column)) << column << " at " << overlap;
    EXPECT_THAT(column_of(actual, "area"), ::testing::Each(::testing::Ge(4)));
  }
}

TEST_P(Slides, NucleiInASectionTakeOneReadingAndOneRunOfTheNetworkForEachTile) {
  constexpr std::array kNucleus = {70, 40, 120};
  constexpr std::array kTissue = {235, 190, 215};
  // The seam at 256 cuts one column of them.
  const Image image = draw({Type::kU8, 400, 100, 3}, [&](int x, int y, int channel) {
    return (std::hypot(x % 56 - 32, y % 50 - 25) < 13 ? kNucleus : kTissue).at(channel);
  });
  const std::string recipe(find_recipe("nuclei-he").text);
  const Tiled actual = in_tiles(backend(), recipe, image, 256);
  EXPECT_TRUE(identical(actual.execution, in_one_piece(recipe, image)));
  EXPECT_EQ(actual.execution.values.at("labels.count"), 14);
  EXPECT_EQ(actual.runs.at("infer"), 2);
  EXPECT_EQ(actual.runs.at("a colour input"), 2);
}

TEST(SlidesOnAServer, RunTheirTilesOnAllItsGpusAtOnce) {
  // Neither GPU goes on with its tile until the other has one too.
  std::latch both(2);
  const auto meet = [&](HookedBackend::Action action, int) {
    if (action == HookedBackend::Action::kAllocate) both.arrive_and_wait();
  };
  HookedBackend first(meet, 0);
  HookedBackend second(meet, 1);
  Scheduler scheduler(
      {.backends = {{&first}, {&second}}, .max_queue = 10, .max_queue_bytes = 1 << 30});
  const Config config;
  const CallState call;
  std::counting_semaphore<> lanes(2);
  ScheduledTileExecutor executor(config, scheduler, first, lanes, call);
  const Image image = noise(64, 32, 0.4);
  const std::string pipeline = "label";
  EXPECT_TRUE(
      identical(in_tiles(executor, pipeline, image, 32).execution, in_one_piece(pipeline, image)));
}

TEST_P(Slides, LargerClumpsAreCountedAndTheRestStayExact) {
  const Image image = discs(true);
  const Tiled actual = in_tiles(backend(), kSplit, image, 32, {.overlap = 24});
  EXPECT_THAT(actual.execution.warnings,
              ::testing::Contains("step 1 (distance), line 1: 2 clumps are larger than the overlap "
                                  "of 24 pixels, and may come out "
                                  "differently near seams; --overlap 61 covers all"));
  const auto small_ones = [](const Execution& result) {
    const Image part = cropped(std::get<Image>(result.outputs[0]), {0, 0, 200, 200});
    return encode_geojson(find_components(part.labels(), 4).labels, nullptr);
  };
  EXPECT_EQ(small_ones(actual.execution), small_ones(in_one_piece(kSplit, image)));
  EXPECT_TRUE(identical(in_tiles(backend(), kSplit, image, 32, {.overlap = 61}).execution,
                        in_one_piece(kSplit, image)));
}

TEST_P(Slides, TheDefaultOverlapCoversALargeClumpAndItsThickness) {
  const Image image = draw({Type::kU8, 900, 620}, [](int x, int y, int) {
    return std::hypot(x - 310, y - 310) < 290 || std::hypot(x - 700, y - 310) < 150;
  });
  const Execution actual =
      in_tiles(backend(), kSplit, image, 400, {.overlap = std::nullopt}).execution;
  EXPECT_TRUE(identical(actual, in_one_piece(kSplit, image)));
  EXPECT_THAT(actual.warnings, IsEmpty());
}

TEST_P(Slides, ThicknessIsExactForObjectsOfAnyLengthAndWarnsOfThickOnes) {
  const Image cross = draw({Type::kU8, 400, 300}, [](int x, int y, int) {
    return std::abs(y - 150) < 40 || std::abs(x - 77) < 3;
  });
  EXPECT_TRUE(
      identical(in_tiles(backend(), "label | measure", cross, 32, {.overlap = 45}).execution,
                in_one_piece("label | measure", cross)));
  EXPECT_THAT(
      in_tiles(backend(), "label | measure", cross, 32, {.overlap = 20}).execution.warnings,
      ElementsAre(HasSubstr("1 clump is more than twice as thick as the overlap of 20 pixels")));
  EXPECT_THAT(
      in_tiles(backend(), "label | filter area=5..", cross, 32, {.overlap = 0}).execution.warnings,
      IsEmpty());
}

TEST_P(Slides, AStepWithNoMaskWarnsThatTheImageIsOneClump) {
  EXPECT_THAT(
      in_tiles(backend(), "peaks height=3", discs(true), 64, {.overlap = 20}).execution.warnings,
      ElementsAre(HasSubstr("with no mask, the whole image is 1 clump")));
}

TEST_P(Slides, AConstantImageHasNoForegroundEvenIfInverted) {
  for (const Type type : {Type::kU8, Type::kU16, Type::kF32}) {
    const Image flat = draw({type, 40, 40}, [](int, int, int) { return 7; });
    for (const char* pipeline : {"threshold", "threshold invert=true", "normalize", "canny"}) {
      EXPECT_TRUE(identical(in_tiles(backend(), pipeline, flat, 16).execution,
                            in_one_piece(pipeline, flat)))
          << pipeline;
    }
  }
}

TEST_P(Slides, StatisticsThatDoNotDependOnEachOtherShareAPass) {
  const Image image = discs(true);
  EXPECT_EQ(in_tiles(backend(), "gaussian size=5 | sobel", image, 64).passes, 1);
  EXPECT_EQ(
      in_tiles(
          backend(),
          "stats as a | focus from=input as b | threshold from=input scale=(a.max + b.tenengrad)",
          image, 64)
          .passes,
      3);
}

}  // namespace
}  // namespace cytomill::test
