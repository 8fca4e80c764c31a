// What the parity harness leaves open for the CPU back end: instruction sets, threads and memory.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>
#include <regex>

#include "cpu/cpu_backend.h"
#include "cpu/runtime/block_pool.h"
#include "cpu/runtime/workspace.h"
#include "cpu/simd/targets.h"
#include "pipeline/recipes/recipes.h"
#include "sample/smear.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

bool suits(const std::string& pipeline, const Shape& shape) {
  bool is_planned = false;
  refusal([&] { is_planned = !plan_for(reference_backend(), pipeline, shape).stages.empty(); });
  return is_planned;
}

void expect_parity(Backend& backend, const std::string& pipeline, const Image& input) {
  EXPECT_TRUE(identical(run(backend, pipeline, input), run(reference_backend(), pipeline, input)))
      << pipeline.substr(0, 300) << " on " << to_string(input.shape());
}

std::vector<std::string> recipe_texts() {
  std::vector<std::string> texts;
  for (const Recipe& recipe : recipes()) {
    const std::string text =
        std::regex_replace(recipe.text, std::regex("param ([xy]) "), "param $1=90 ");
    texts.push_back(std::regex_replace(text, std::regex("\noutput "), "\noutput overlay, "));
  }
  return texts;
}

class CpuTarget : public BackendTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    use_backend("cpu");
    ASSERT_EQ(cpu::simd::target_in_use(), GetParam());
  }

  void check_examples(const std::vector<Image>& inputs) {
    int checked = 0;
    for (const StepSpec& step : image_steps()) {
      for (const std::string& example : step.examples) {
        for (const Image& input : inputs) {
          const std::string pipeline = step.name + " " + example;
          if (!suits(pipeline, input.shape())) continue;
          ++checked;
          expect_parity(backend(), pipeline, input);
        }
      }
    }
    EXPECT_GT(checked, 100);
  }

 private:
  cpu::simd::ForcedTarget target_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(On, CpuTarget, ::testing::ValuesIn(cpu::simd::targets()),
                         name_of_parameter);

// Rows shorter than a vector, and longer than a kernel's pieces with a part of one left over.
TEST_P(CpuTarget, EveryExampleOnEveryType) {
  std::vector<Image> inputs;
  for (const auto& [width, height] : {std::pair{3, 5}, {64, 4}, {301, 23}}) {
    for (const Type type : {Type::kU8, Type::kU16, Type::kF32, Type::kMask, Type::kLabels}) {
      inputs.push_back(textured({type, width, height, 1}));
      if (type == Type::kMask || type == Type::kLabels) continue;
      inputs.push_back(textured({type, width, height, 3}));
    }
  }
  check_examples(inputs);
}

TEST_P(CpuTarget, EveryExampleOnFloatsOfEveryMagnitude) {
  std::mt19937 random(9);
  std::vector<Image> inputs;
  for (const int channels : {1, 3}) {
    inputs.push_back(draw({Type::kF32, 131, 9, channels}, [&](int, int, int) {
      const double fraction = std::uniform_real_distribution(-1.999, 1.999)(random);
      return to_sample<float>(
          std::ldexp(fraction, std::uniform_int_distribution(-149, 127)(random)));
    }));
  }
  check_examples(inputs);
}

TEST_P(CpuTarget, EveryRecipe) {
  for (const std::string& text : recipe_texts())
    expect_parity(backend(), text, draw_smear(403, 211));
}

// Only an image with several times as many samples as levels gets a table.
TEST_P(CpuTarget, TablesOfEverySixteenBitLevel) {
  const Image input = draw({Type::kU16, 512, 256, 3}, [](int x, int y, int channel) {
    return (512 * y + x) * (2 * channel + 1) % 65536;
  });
  expect_parity(backend(), "stain name=eosin", input);
  expect_parity(backend(), "gamma value=0.7", input);
}

TEST_P(CpuTarget, GreyAndLabOfEveryColour) {
  for (int high = 0; high < 16; ++high) {
    const Image colours = draw({Type::kU8, 1024, 1024, 3}, [&](int x, int y, int channel) {
      return (high << 20 | y << 10 | x) >> 8 * channel & 255;
    });
    expect_parity(backend(), "gray", colours);
    // The SIMD code for other types computes the reference's formula, and far sooner.
    EXPECT_TRUE(identical(result_of(backend(), "color to=lab", colours),
                          result_of(backend(), "convert to=f32 | color to=lab", colours)));
  }
}

// Doubles hold a window's sum exactly only while its samples are near enough in size.
TEST_P(CpuTarget, FloatMeansWhereDoublesStopBeingExact) {
  const auto banded = make_cpu_backend({.threads = 3, .least_band_pixels = 1});
  std::mt19937 random(4);
  for (int spread = 18; spread <= 34; ++spread) {
    const Image input = draw({Type::kF32, 45, 120, 1 + 2 * (spread % 2)}, [&](int x, int y, int) {
      const bool is_large = (x + y) % 2 == 0 && y % 37 < 2;
      const double fraction = std::uniform_real_distribution(1.0, 2.0)(random);
      return to_sample<float>(std::ldexp(x % 7 == 0 ? -fraction : fraction, is_large ? spread : 0));
    });
    for (const std::string radius : {"1", "4", "70"})
      expect_parity(*banded, "mean radius=" + radius, input);
  }
}

TEST_P(CpuTarget, ResizesByWholeAndOtherFactorsInBands) {
  const auto banded = make_cpu_backend({.threads = 3, .least_band_pixels = 1});
  for (const Type type : {Type::kU8, Type::kU16, Type::kF32}) {
    for (const int channels : {1, 3}) {
      const Image input = textured({type, 120, 60, channels});
      for (const int width : {1, 30, 40, 47, 60, 120, 301}) {
        for (const int height : {1, 15, 30, 59, 61, 180}) {
          expect_parity(*banded, fmt::format("invert | resize width={} height={}", width, height),
                        input);
        }
      }
    }
  }
}

// Growing by one pixel spreads a group's samples furthest, and doubling leaves many ties.
TEST_P(CpuTarget, EnlargesBytesOfEveryWidth) {
  const auto banded = make_cpu_backend({.threads = 3, .least_band_pixels = 1});
  for (const int channels : {1, 3}) {
    for (int width = 1; width <= 40; ++width) {
      const int height = 1 + width % 7;
      const Image input = textured({Type::kU8, width, height, channels});
      for (const int wider : {width + 1, 2 * width, 3 * width + 1, 6 * width}) {
        expect_parity(*banded, fmt::format("invert | resize width={} height={}", wider, 2 * height),
                      input);
      }
    }
  }
  expect_parity(*banded, "resize width=1000000 height=3", textured({Type::kU8, 999'999, 2, 3}));
}

// Reading an input row for each result row would take 10^12 additions here.
TEST(CpuResize, TurnsALongRowIntoALongColumn) {
  const auto backend = make_cpu_backend({.threads = 2});
  for (const Type type : {Type::kU8, Type::kF32})
    expect_parity(*backend, "resize width=2 height=1000000", textured({type, 1'000'000, 2, 1}));
}

TEST_P(CpuTarget, LabelsOfNoiseOfEveryDensity) {
  const auto banded = make_cpu_backend({.threads = 3, .least_band_pixels = 1});
  std::mt19937 random(8);
  for (const int width : {1, 2, 31, 32, 33, 64, 97}) {
    for (const int height : {1, 2, 3, 40, 41}) {
      for (const double density : {0.1, 0.25, 0.4, 0.6}) {
        std::bernoulli_distribution is_set(density);
        expect_parity(*banded, "label", draw({Type::kMask, width, height}, [&](int, int, int) {
          return is_set(random);
        }));
      }
    }
  }
}

TEST_P(CpuTarget, ThresholdsAtAndPastTheEndsOfTheRange) {
  for (const Type type : {Type::kU8, Type::kU16}) {
    for (const std::string level : {"-0.5", "0", "0.5", "254.5", "255", "256", "65535", "65536"}) {
      expect_parity(backend(), "threshold value=" + level, textured({type, 99, 30, 1}));
    }
  }
}

// The look along a row gives way to the envelope at 127 pixels.
TEST_P(CpuTarget, DistancesAroundTheLongestLook) {
  for (const int radius : {126, 127, 128, 140}) {
    const Image disk = draw({Type::kU8, 300, 290, 1}, [&](int x, int y, int) {
      return std::hypot(x - 150, y - 145) < radius ? 255 : 0;
    });
    expect_parity(backend(), "distance", disk);
    expect_parity(backend(), "label | measure", disk);
  }
}

// Rows of floats are summed in groups from a radius of 16, and a band may end inside a group.
TEST_P(CpuTarget, FloatGaussiansWhereverAGroupOfRowsEnds) {
  const auto banded = make_cpu_backend({.threads = 3, .least_band_pixels = 1});
  for (const int height : {1, 3, 4, 5, 16, 35, 36, 37, 38, 131, 197}) {
    for (const int width : {2, 21, 75}) {
      const Image input = textured({Type::kF32, width, height, 1});
      for (const std::string size : {"31", "33", "35", "81"}) {
        expect_parity(*banded, "gaussian size=" + size, input);
        expect_parity(*banded, "gaussian size=33 | gaussian size=" + size + " | sobel", input);
      }
    }
  }
}

TEST(CpuThreads, ResultsDoNotDependOnTheirNumber) {
  std::vector<std::string> pipelines = recipe_texts();
  pipelines.insert(pipelines.end(),
                   {"gray | mean radius=3 | resize scale=0.37 | close shape=disk radius=2",
                    "convert to=f32 | gamma value=0.4 | focus", "gray | threshold | fill_holes"});
  const Image input = draw_smear(517, 389);
  for (const std::string& pipeline : pipelines) {
    const Execution expected = run(reference_backend(), pipeline, input);
    for (const int threads : {1, 2, 7, 200}) {
      const auto backend = make_cpu_backend({.threads = threads, .least_band_pixels = 1});
      EXPECT_TRUE(identical(run(*backend, pipeline, input), expected))
          << threads << " threads: " << pipeline.substr(0, 300);
    }
  }
}

TEST(CpuThreads, LanesThatComputeDivideThem) {
  cpu::Workspace workspace({.threads = 4});
  const Shape field{Type::kU8, 4000, 1000, 1};
  const cpu::Workspace::Claim first(workspace);
  EXPECT_EQ(workspace.bands(field, 10).size(), 4);
  EXPECT_EQ(workspace.bands({Type::kU8, 100, 100, 1}).size(), 1);
  const cpu::Workspace::Claim second(workspace);
  EXPECT_EQ(workspace.bands(field, 10).size(), 2);
  const cpu::Workspace::Claim third(workspace);
  EXPECT_EQ(workspace.bands(field, 10).size(), 1);
}

TEST(CpuThreads, AnErrorInOneBandReachesTheLane) {
  cpu::Workspace workspace({.threads = 4, .least_band_pixels = 1});
  const auto fail_in_last_row = [](int y) {
    if (y == 99) throw Error(ErrorCode::kInvalidArgument, "row 99");
  };
  EXPECT_EQ(refusal([&] { workspace.for_each_row({Type::kU8, 9, 100, 1}, fail_in_last_row); }),
            "row 99");
}

TEST(CpuStages, FuseAndJoinUnderOneName) {
  const auto backend = make_cpu_backend();
  const Execution result =
      run(*backend, "gray | gaussian | threshold | label | filter area=2.. | filter area=..99",
          textured({Type::kU8, 50, 40, 3}));
  std::vector<std::string> names;
  std::ranges::transform(result.stages, std::back_inserter(names), &StageTime::name);
  EXPECT_THAT(names, ::testing::ElementsAre("gray+gaussian", "threshold", "label", "filter"));
}

TEST(BlockPool, ReusesBlocksAndKeepsNoMoreThanItsLimit) {
  constexpr std::size_t kMebibyte = 1 << 20;
  cpu::BlockPool pool(2 * kMebibyte);
  const std::vector<void*> blocks = {pool.allocate(kMebibyte), pool.allocate(kMebibyte),
                                     pool.allocate(kMebibyte)};
  for (void* block : blocks) pool.deallocate(block, kMebibyte);
  EXPECT_EQ(pool.spare_bytes(), 2 * kMebibyte);

  void* nearly_as_large = pool.allocate(kMebibyte - 100);
  EXPECT_EQ(nearly_as_large, blocks.back());
  pool.deallocate(pool.allocate(3 * kMebibyte), 3 * kMebibyte);
  EXPECT_EQ(pool.spare_bytes(), kMebibyte);
  pool.deallocate(nearly_as_large, kMebibyte - 100);
}

TEST(CpuMemory, AResultOutlivesItsLaneAndLaterRequests) {
  const auto backend = make_cpu_backend();
  const Image input = textured({Type::kU8, 400, 300, 1});
  const Image first = result_of(*backend, "invert", input);
  result_of(*backend, "sobel", input);
  EXPECT_TRUE(identical(first, result_of(reference_backend(), "invert", input)));
}

}  // namespace
}  // namespace cytomill::test
