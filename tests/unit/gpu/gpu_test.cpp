#include <fmt/core.h>

#include <array>
#include <deque>
#include <random>

#include "codec/codec.h"
#include "codec/jpeg/jpeg.h"
#include "codec/png/png.h"
#include "codec/tiff/tiff.h"
#include "core/image/label_numbers.h"
#include "pipeline/plan/plan_cost.h"
#include "sample/smear.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

class Gpu : public BackendTest {
 protected:
  void SetUp() override { use_backend("gpu"); }
};

TEST_F(Gpu, TimesTheEdgeJobAsOneStageBetweenItsCopies) {
  const double before_ms = now_ms();
  const Execution result = run(backend(), "gray | gaussian size=5 | canny", draw_smear(300, 200));
  ASSERT_THAT(result.stages, ElementsAre(Field(&StageTime::name, "upload"),
                                         Field(&StageTime::name, "gray+gaussian+canny"),
                                         Field(&StageTime::name, "download")));
  constexpr double kClockErrorMs = 5;
  EXPECT_GT(result.stages.front().start_ms, before_ms - kClockErrorMs);
  EXPECT_LT(result.stages.back().start_ms, now_ms() + kClockErrorMs);
  for (const StageTime& stage : result.stages) EXPECT_GT(stage.ms, 0) << stage.name;
}

TEST_F(Gpu, FusesPointStepsIntoTheirNeighbour) {
  const auto stages_of = [&](const std::string& pipeline) {
    std::string names;
    for (const Stage& stage : plan_for(backend(), pipeline, {Type::kU8, 64, 64, 3}).stages) {
      names += (names.empty() ? "" : " ") + stage.name;
    }
    return names;
  };
  EXPECT_EQ(stages_of("brightness amount=.1 | gamma value=2 | invert | gray"),
            "brightness+gamma+invert+gray");
  EXPECT_EQ(
      stages_of("gray | invert | laplacian signed=true | convert scale=-16 | threshold value=1"),
      "gray+invert+laplacian+convert+threshold");
  EXPECT_EQ(
      stages_of("color to=lab | channel index=1 | gaussian | tophat radius=17 | threshold value=3"),
      "color+channel gaussian tophat+threshold");
  EXPECT_EQ(stages_of("gray | mean radius=20 | threshold | not | and with=other"),
            "gray mean threshold+not+and");
  EXPECT_EQ(stages_of("invert | gray | gaussian size=5 | canny | not"),
            "invert gray+gaussian+canny not");
}

TEST_F(Gpu, ReusesItsMemory) {
  const Image image = textured({Type::kU8, 1000, 700, 3});
  const auto lane = backend().make_lane();
  const auto run_once = [&] { run(backend(), *lane, "gaussian sigma=3 | gray | canny", image); };
  run_once();
  const DeviceStatus warm = backend().devices().front();
  for (int i = 0; i < 20; ++i) run_once();
  EXPECT_GT(warm.reserved_bytes, image.shape().bytes());
  EXPECT_EQ(backend().devices().front().reserved_bytes, warm.reserved_bytes);
  EXPECT_EQ(backend().devices().front().used_bytes, 0);
}

TEST_F(Gpu, LargeImagesStayWithinTheMemoryThatItStatesForEachStep) {
  for (const StepSpec& spec : image_steps()) {
    std::size_t turn = 0;
    for (const std::string& example : spec.examples) {
      // Every type where there are few examples, and else each in turn.
      const std::vector<Type>& types = spec.accepts.types;
      for (std::size_t i = 0; i < divide_up(types.size(), spec.examples.size()); ++i) {
        const Type type = types[turn++ % types.size()];
        const Image image =
            textured({type, 1790, 1006, spec.accepts.one_channel || type == Type::kMask ? 1 : 3});
        const std::string pipeline = spec.name + " " + example;
        const Plan plan = plan_for(backend(), pipeline, image.shape());
        run(backend(), pipeline, image);
        const double objects = type == Type::kLabels ? numbers_in(image).back() + 1.0 : 0;
        EXPECT_LE(backend().devices().front().peak_bytes,
                  execution_memory(plan).device_bytes +
                      objects * backend().scratch_of(plan.stages[0].steps[0]).bytes_per_object)
            << pipeline.substr(0, 80) << " on " << to_string(image.shape());
        EXPECT_GE(backend().devices().front().peak_bytes, image.shape().bytes());
      }
    }
  }
}

TEST_F(Gpu, AddsOutlinesToAFiltersSumsOnceAndOnlyWhenTheyAreNeeded) {
  const Image labels = textured({Type::kLabels, 300, 200, 1});
  for (const char* pipeline :
       {"filter area=2.. as kept | measure as a\nmeasure from=kept as b\noutput a, b",
        "filter area=2.. | filter perimeter=3.. | filter area=3.. | measure",
        "filter area=2.. as kept | filter perimeter=3.. as a\nmeasure from=kept as b\noutput a, "
        "b"}) {
    EXPECT_TRUE(
        identical(run(backend(), pipeline, labels), run(reference_backend(), pipeline, labels)))
        << pipeline;
  }
}

TEST_F(Gpu, KeepsNoMoreMemoryAfterLargeNumbersOfSizes) {
  const auto lane = backend().make_lane();
  const auto reserved_after = [&](int first_height) {
    for (int height = first_height; height < first_height + 400; ++height) {
      run(backend(), *lane, "convert to=f32 | threshold", Image::zeros({Type::kU8, 64, height, 1}));
    }
    return backend().devices().front().reserved_bytes;
  };
  const std::uint64_t first = reserved_after(5000);
  reserved_after(4500);
  EXPECT_LE(reserved_after(4000), first * 5 / 4);
}

TEST_F(Gpu, APoolThatStartsLargeEnoughDoesNotGrow) {
  const GpuStart ready = start_gpu_backend({.pinned_bytes = 0, .first_pool_bytes = 256 << 20});
  ASSERT_TRUE(ready.backend) << ready.explanation;
  const std::uint64_t at_first = ready.backend->devices().front().reserved_bytes;
  run(*ready.backend, "gaussian", Image::zeros({Type::kF32, 4000, 3000, 1}));
  EXPECT_GE(at_first, 256 << 20);
  EXPECT_EQ(ready.backend->devices().front().reserved_bytes, at_first);
}

TEST_F(Gpu, ItsShelfTakesAQuarterOfThePoolAndGivesThatBackWhenCleared) {
  const GpuStart small =
      start_gpu_backend({.device_bytes = 256 << 20, .pinned_bytes = 0, .decodes_jpeg = false});
  ASSERT_TRUE(small.backend) << small.explanation;
  const auto lane = small.backend->make_lane();
  const Shape tile = {Type::kU8, 4096, 2048, 1};
  Plan shelving = plan_for(*small.backend, "invert", tile);
  shelving.outputs.front().is_shelved = true;
  std::vector<ShelvedImage> shelved;
  for (int i = 0; i < 10; ++i) {
    std::vector<Decoded> inputs;
    inputs.emplace_back(Image::zeros(tile));
    shelved.push_back(std::get<ShelvedImage>(
        std::move(execute(shelving, std::move(inputs), *lane).outputs.front())));
  }
  EXPECT_TRUE(shelved[7].get());
  EXPECT_FALSE(shelved[8].get());
  EXPECT_EQ(small.backend->devices().front().used_bytes, 64 << 20);

  // This and its result take 216 MiB.
  const Image large = Image::zeros({Type::kU8, 12288, 9216, 1});
  EXPECT_THROW(run(*small.backend, *lane, "invert", large), Error);
  small.backend->shelf()->clear();
  EXPECT_FALSE(shelved[0].get());
  EXPECT_NO_THROW(run(*small.backend, *lane, "invert", large));
}

TEST_F(Gpu, ARequestPastTheMemoryBudgetFailsAlone) {
  const GpuStart small =
      start_gpu_backend({.device_bytes = 64 << 20, .pinned_bytes = 0, .decodes_jpeg = false});
  ASSERT_TRUE(small.backend) << small.explanation;
  const auto lane = small.backend->make_lane();
  try {
    run(*small.backend, *lane, "gaussian", Image::zeros({Type::kF32, 4000, 3000, 1}));
    ADD_FAILURE() << "three images of 48 MB fitted in 64 MiB";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kOutOfMemory) << error.what();
  }
  const Image image = textured({Type::kU8, 200, 100, 1});
  EXPECT_TRUE(identical(run(*small.backend, *lane, "canny", image),
                        run(reference_backend(), "canny", image)));
}

::testing::AssertionResult deflates_as_the_cpu_does(Lane& lane, const Image& mask) {
  const Data deflated = lane.fetch_for_file(*lane.load(mask.clone()));
  lane.finish();
  if (encode_png(std::get<DeflatedMask>(deflated)) == encode_png(mask))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << to_string(mask.shape()) << ", " << count_set(mask) << " set";
}

TEST_F(Gpu, WritesTheCpusPngFileForAMask) {
  const auto lane = backend().make_lane();
  std::mt19937 random(2);
  std::vector<Shape> shapes = {
      {Type::kMask, 5000, 30}, {Type::kMask, 1, 3000}, {Type::kMask, 333, 777}};
  for (int width = 1; width < 4400; width += 113) shapes.push_back({Type::kMask, width, 1});
  for (const int width : {56, 2040, 2048}) shapes.push_back({Type::kMask, width, 2});
  for (const Shape& shape : shapes) {
    for (const double density : {0.0, 0.001, 0.05, 0.5, 0.999, 1.0}) {
      std::bernoulli_distribution is_set(density);
      ASSERT_TRUE(deflates_as_the_cpu_does(
          *lane, draw(shape, [&](int, int, int) { return is_set(random); })));
    }
  }
}

TEST_F(Gpu, WritesTheCpusPngFileForALargeMask) {
  EXPECT_TRUE(
      deflates_as_the_cpu_does(*backend().make_lane(), textured({Type::kMask, 7501, 4300})));
}

TEST_F(Gpu, WritesTheCpusTiffFileForLabels) {
  const auto lane = backend().make_lane();
  std::mt19937 random(3);
  for (const auto& [width, height] : {std::pair{1, 3}, {2, 2}, {33, 9}, {257, 300}, {1400, 120}}) {
    // The rows have from one run to one for each pixel.
    for (const double chance : {0.0, 0.02, 0.2, 0.5, 1.0}) {
      std::bernoulli_distribution starts_run(chance);
      Label label = 7;
      const Image labels = draw({Type::kLabels, width, height}, [&](int, int, int) {
        if (starts_run(random)) label = random() % 3 == 0 ? 0 : random() % 70000;
        return label;
      });
      const Data runs = lane->fetch_for_file(*lane->load(labels.clone()));
      lane->finish();
      ASSERT_TRUE(encode_tiff(std::get<LabelRuns>(runs)) == encode_tiff(labels))
          << width << "x" << height << ", " << chance;
      ASSERT_EQ(count_objects(std::get<LabelRuns>(runs)), count_objects(labels));
    }
  }
}

TEST_F(Gpu, DownloadsAllOfAResultThatThePinnedMemoryCannotHold) {
  const GpuStart unpinned = start_gpu_backend({.pinned_bytes = 0});
  ASSERT_TRUE(unpinned.backend) << unpinned.explanation;
  const auto lane = unpinned.backend->make_lane();
  EXPECT_TRUE(deflates_as_the_cpu_does(*lane, textured({Type::kMask, 300, 200})));
  const Image labels = textured({Type::kLabels, 300, 200});
  const Data pixels = lane->fetch_for_file(*lane->load(labels.clone()));
  lane->finish();
  EXPECT_TRUE(identical(std::get<Image>(pixels), labels));
}

// From its second request on, a lane replays a graph, and changes only the launches that differ.
// The last size overflows the workspace.
TEST_F(Gpu, ALaneThatReplaysItsLaunchesFollowsEachRequestsImageAndArguments) {
  const GpuStart start =
      start_gpu_backend({.device_bytes = 256 << 20, .pinned_bytes = 64 << 20, .lanes = 4});
  ASSERT_TRUE(start.backend) << start.explanation;
  const auto lane = start.backend->make_lane();
  unsigned turn = 0;
  for (const int side : {150, 150, 150, 150, 97, 150, 500, 500, 500, 150}) {
    const Image image = textured({Type::kU8, side, side, 1}, ++turn);
    for (const std::string& pipeline :
         {fmt::format("gaussian size=5 | canny low={} high=150", 10 * (turn / 2)),
          fmt::format("threshold value={} as m | distance as d | peaks height=1 | label as c\n"
                      "watershed from=d markers=c mask=m invert=true | filter area=3.. as labels\n"
                      "measure intensity=input as objects | output labels, objects",
                      100 + turn / 2)}) {
      ASSERT_TRUE(identical(run(*start.backend, *lane, pipeline, image),
                            run(reference_backend(), pipeline, image)))
          << turn << ": " << pipeline;
    }
  }
  EXPECT_EQ(start.backend->devices().front().used_bytes, 0);
}

TEST_F(Gpu, TimesMoreStagesThanItQueuesAtOnce) {
  const auto lane = backend().make_lane();
  for (int i = 0; i < 600; ++i) lane->begin_stage(std::to_string(i));
  const std::vector<StageTime> stages = lane->finish();
  ASSERT_EQ(stages.size(), 600);
  for (const StageTime& stage : stages) ASSERT_GE(stage.ms, 0) << stage.name;
  EXPECT_GT(stages.back().start_ms, stages.front().start_ms);
}

TEST_F(Gpu, DeclinesAJpegFileWhoseBuffersWouldPassTheMemoryBudget) {
  const GpuStart small = start_gpu_backend({.device_bytes = 128 << 20, .pinned_bytes = 0});
  ASSERT_TRUE(small.backend) << small.explanation;
  const std::unique_ptr<BatchDecoder> decoder = small.backend->make_decoder();
  ASSERT_TRUE(decoder) << small.explanation;
  for (const int side : {500, 4000}) {
    const std::string file = encode_jpeg(Image::zeros({Type::kU8, side, side, 3}), {});
    const Source source = inspect_file(file);
    const std::array batch = {&source};
    EXPECT_EQ(decoder->decode(batch).images[0] != nullptr, side == 500);
  }
}

}  // namespace
}  // namespace cytomill::test
