// Parity with the reference on the inputs for which a back end has special code: particular types,
// sizes and arguments that the catalogue's examples do not reach.

#include <fmt/core.h>

#include <cmath>
#include <random>
#include <string>

#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

class FastPaths : public OnEachBackend {
 protected:
  ::testing::AssertionResult matches(const std::string& pipeline, const Image& input) {
    return identical(run(backend(), pipeline, input), run(reference_backend(), pipeline, input))
           << "\n"
           << pipeline.substr(0, 300) << " on " << to_string(input.shape());
  }

  ::testing::AssertionResult matches(const std::string& pipeline, const Shape& shape) {
    return matches(pipeline, textured(shape, random_()));
  }

  // Its weights are whole numbers from `low` to `high`, each followed by `fraction`.
  std::string convolve(int rows, int columns, int low, int high, const std::string& fraction = "") {
    std::string text = "convolve kernel=[";
    for (int cell = 1; cell <= rows * columns; ++cell) {
      text += std::to_string(std::uniform_int_distribution(low, high)(random_)) + fraction;
      text += cell % columns == 0 ? ";" : " ";
    }
    return text + "]";
  }

  // A mask of that size, from which about one pixel in `rarity` is missing.
  Image with_holes(int width, int height, int rarity) {
    return draw({Type::kU8, width, height, 1},
                [&](int, int, int) { return random_() % rarity == 0 ? 0 : 255; });
  }

 private:
  std::mt19937 random_{7};
};

INSTANTIATE_TEST_SUITE_P(On, FastPaths, ::testing::ValuesIn(kFastBackends), name_of_parameter);

// Only a row of over 1,000 samples has whole warps that are away from its ends.
constexpr int kWidthsOfShortAndLongRows[] = {1,    2,    3,    5,    11,   1025, 1026,
                                             1027, 1028, 1029, 1030, 1031, 1032};

TEST_P(FastPaths, SmallKernelsOfBytes) {
  for (const int width : kWidthsOfShortAndLongRows) {
    const Shape shape{Type::kU8, width, 8 + width % 13, 1};
    for (const auto& [rows, columns] : {std::pair{3, 3}, {5, 5}, {7, 7}, {1, 5}, {7, 3}}) {
      ASSERT_TRUE(matches(convolve(rows, columns, -1, 1), shape));
      ASSERT_TRUE(matches(convolve(rows, columns, 1, 127) + " normalize=true", shape));
      ASSERT_TRUE(matches(convolve(rows, columns, -128, -1) + " normalize=true", shape));
      ASSERT_TRUE(matches(convolve(rows, columns, 126, 128) + " normalize=true", shape));
    }
  }
}

TEST_P(FastPaths, SmallKernelsOfAnyWeightsOnGreyAndRgb) {
  for (const int width : kWidthsOfShortAndLongRows) {
    for (const int channels : {1, 3}) {
      const Shape shape{Type::kU8, width, 8 + width % 13, channels};
      for (const auto& [rows, columns] : {std::pair{3, 3}, {5, 5}, {7, 7}, {1, 5}, {7, 3}}) {
        ASSERT_TRUE(matches(convolve(rows, columns, -1, 1, ".5"), shape));
        ASSERT_TRUE(matches(convolve(rows, columns, 0, 9, ".3") + " normalize=true", shape));
        ASSERT_TRUE(matches(convolve(rows, columns, -65535, -200) + " normalize=true", shape));
      }
    }
  }
}

// Halves leave ties in the quotients, and the large weights leave results that no int holds.
TEST_P(FastPaths, SmallKernelsOfFractionsAtTiesAndFarOutOfRange) {
  const Image image = textured({Type::kU8, 200, 50, 3});
  for (int whole = 1; whole <= 100; ++whole) {
    ASSERT_TRUE(
        matches(fmt::format("convolve normalize=true kernel=[{0}.5 0 {0}.5]", whole), image));
  }
  for (const char* weight : {"2000000.5", "90000000"})
    ASSERT_TRUE(matches(fmt::format("convolve kernel=[{0} 0.5 -{0}]", weight), image));
}

// An even divisor has ties, which a product with its reciprocal may round either way.
TEST_P(FastPaths, SmallKernelsWithEachDivisor) {
  const Image image = textured({Type::kU8, 200, 50, 1});
  for (int divisor = 1; divisor <= 250; ++divisor) {
    const std::string weights =
        std::to_string(divisor / 2 + 1) + " -1 " + std::to_string(divisor - divisor / 2);
    ASSERT_TRUE(matches("convolve normalize=true kernel=[" + weights + "]", image));
  }
}

TEST_P(FastPaths, KernelsOfAnyWeightsAroundEachMultipleOf16) {
  for (const Type type : {Type::kU8, Type::kU16, Type::kF32}) {
    for (const auto& [rows, columns] :
         {std::pair{1, 15}, {17, 17}, {19, 1}, {3, 31}, {35, 33}, {5, 35}, {53, 3}, {1, 65}}) {
      const std::string step = convolve(rows, columns, 0, 9, ".3") + " normalize=true";
      ASSERT_TRUE(matches(step, Shape{type, 131, 35, 1}));
      ASSERT_TRUE(matches(step + " signed=true", Shape{type, 7, 3, 3}));
      ASSERT_TRUE(matches("invert | " + step + " | gray", Shape{type, 129, 5, 3}));
    }
  }
}

TEST_P(FastPaths, OperatorsOnRgbRowsOfEveryRemainder) {
  for (const int width : kWidthsOfShortAndLongRows) {
    for (const char* step : {"laplacian", "laplacian neighbors=4", "roberts", "sobel", "prewitt"}) {
      ASSERT_TRUE(matches(step, Shape{Type::kU8, width, 8 + width % 13, 3}));
    }
  }
}

TEST_P(FastPaths, ShrinkingByWholeFactors) {
  for (const int factor : {2, 3, 4, 8}) {
    for (const int width : {1, 2, 7, 8, 9, 16, 17, 301}) {
      const int height = 1 + width % 23;
      ASSERT_TRUE(
          matches("resize width=" + std::to_string(width) + " height=" + std::to_string(height),
                  Shape{Type::kU8, factor * width, factor * height, 1}));
    }
  }
}

TEST_P(FastPaths, ResizingIntegersAcrossSeveralTiles) {
  for (const Type type : {Type::kU8, Type::kU16}) {
    for (const int channels : {1, 3}) {
      const Image image = textured({type, 1102, 70, channels});
      for (const int width : {17, 18, 330, 551, 1101, 1102, 1103, 1653, 3301}) {
        for (const int height : {1, 2, 21, 35, 70, 71, 105}) {
          ASSERT_TRUE(matches(fmt::format("resize width={} height={}", width, height), image));
        }
      }
    }
  }
}

// The sums down a column of u16 need more than 32 bits from a height of 32,769 on.
TEST_P(FastPaths, EnlargingTheBrightestSamplesToGreatHeights) {
  const Image image = draw({Type::kU16, 3, 4, 1}, [](int x, int, int) { return 65535 - x; });
  for (const int height : {32768, 32769})
    EXPECT_TRUE(matches(fmt::format("resize width=5 height={}", height), image));
}

TEST_P(FastPaths, LabAndItsChannelsOnRowsOfEveryRemainder) {
  for (const int width : {1, 2, 3, 4, 5, 6, 11, 16, 301}) {
    for (const char* rest :
         {"", " | channel index=0", " | channel index=1", " | channel index=2"}) {
      ASSERT_TRUE(matches(std::string("color to=lab") + rest, Shape{Type::kU8, width, 9, 3}));
    }
  }
}

TEST_P(FastPaths, LabOfEveryColourInALargeImage) {
  const Image colours = draw({Type::kU8, 4096, 4096, 3}, [](int x, int y, int channel) {
    return (y * 4096 + x) >> 8 * channel & 255;
  });
  const Image expected = result_of(reference_backend(), "color to=lab", colours);
  EXPECT_TRUE(identical(result_of(backend(), "color to=lab", colours), expected));
  for (const std::string channel : {"channel index=0", "channel index=1", "channel index=2"}) {
    EXPECT_TRUE(identical(result_of(backend(), "color to=lab | " + channel, colours),
                          result_of(reference_backend(), channel, expected)));
  }
}

TEST_P(FastPaths, DistancesInDeepObjects) {
  for (const auto& [width, height] :
       {std::pair{1, 200}, {200, 1}, {255, 97}, {256, 160}, {257, 161}}) {
    for (const int rarity : {150, 9000, 1 << 30}) {
      ASSERT_TRUE(matches("distance", with_holes(width, height, rarity)));
    }
  }
}

// A GPU keeps a row in shared memory only up to these sizes.
TEST_P(FastPaths, DistancesInLargeImagesThatAreLongOrTall) {
  for (const auto& [width, height] :
       {std::pair{12'000, 70}, {12'001, 70}, {9, 30'000}, {9, 30'001}, {70'000, 3}, {1500, 900}}) {
    for (const int rarity : {20'000, 200'000, 1 << 30}) {
      ASSERT_TRUE(matches("distance", with_holes(width, height, rarity)));
    }
  }
}

// Where objects touch, an edge has no background beside it.
TEST_P(FastPaths, ThicknessOfLargeObjectsThatTouch) {
  for (const int width : {601, 12'001}) {
    for (const int slant : {0, 1, 5}) {
      const Image labels = draw({Type::kLabels, width, 300, 1}, [&](int x, int y, int) {
        return (1 + (x + slant * y) / 190 + y / 170 * slant) % 7;
      });
      ASSERT_TRUE(matches("measure", labels));
    }
  }
}

// Corridors that turn at alternate ends, between walls in which one pixel in `gap_rarity` is
// missing. A few bright pixels are springs.
Image maze(int pitch, int gap_rarity, bool is_upright) {
  std::mt19937 random(1);
  return draw({Type::kU8, 301, 283, 1}, [&](int x, int y, int) {
    if (x % 140 == 0 && y % 144 == 0 && (x + y) % 8 == 0) return 255;
    const int along = is_upright ? y : x;
    const int across = is_upright ? x : y;
    const bool is_turn = across / pitch % 2 == 0 ? along > 275 : along < 3;
    return across % pitch != pitch - 1 || is_turn || random() % gap_rarity == 0 ? 100 : 0;
  });
}

// The floods wind along corridors for hundreds of pixels. Gaps in the walls give them short cuts,
// and make them meet from several sides.
TEST_P(FastPaths, WatershedsAlongCorridors) {
  const std::string flood =
      "threshold value=200 | label as springs\nthreshold from=input value=0 as inside\n"
      "convert from=input scale=0 | watershed markers=springs mask=inside";
  for (const int pitch : {2, 3, 9}) {
    for (const int gap_rarity : {7, 150, 1 << 30}) {
      ASSERT_TRUE(matches(flood, maze(pitch, gap_rarity, false)));
      ASSERT_TRUE(matches(flood, maze(pitch, gap_rarity, true)));
    }
  }
}

TEST_P(FastPaths, WatershedsAcrossLargePlateausWithObstacles) {
  std::mt19937 random(2);
  for (const unsigned percent_blocked : {0, 2, 20, 38}) {
    const Image field = draw({Type::kU8, 901, 700, 1}, [&](int x, int y, int) {
      if (x % 800 < 6 && y % 600 < 6) return 255;
      return random() % 100 < percent_blocked ? 150 : 100;
    });
    ASSERT_TRUE(matches(
        "threshold value=200 | label as springs\nwatershed from=input markers=springs", field));
  }
}

// On a large image, a GPU follows weak edges from tile to tile, and turns to union-find only if one
// goes far. These edges have few strong pixels, and run for a little way or for thousands of
// pixels.
TEST_P(FastPaths, WeakEdgesOfEveryLengthInLargeImages) {
  std::mt19937 random(3);
  for (const auto& [width, height] : {std::pair{2049, 2015}, {2048, 2016}, {127, 32'000}}) {
    const Image noise =
        draw({Type::kU8, width, height, 1}, [&](int, int, int) { return random() % 256; });
    for (const char* levels : {"low=60 high=150", "low=120 high=190", "low=1 high=250"}) {
      ASSERT_TRUE(matches(std::string("gaussian size=5 | canny ") + levels, noise));
    }
    for (const int strong_spacing : {200, 5000}) {
      const Image rings = draw({Type::kU8, width, height, 1}, [&](int x, int y, int) {
        const int level = x % strong_spacing < 3 || y % strong_spacing < 3 ? 90 : 25;
        return static_cast<int>(std::hypot(x - 900, y - 1100)) / 7 % 2 * level;
      });
      ASSERT_TRUE(matches("canny low=50 high=150", rings));
    }
  }
}

TEST_P(FastPaths, LabelsOnLongRowsOfEveryDensity) {
  for (const int width : {1023, 1024, 1025, 2051}) {
    for (const int rarity : {2, 3, 50}) {
      ASSERT_TRUE(matches("label", with_holes(width, 131, rarity)));
      ASSERT_TRUE(matches("label connectivity=4", with_holes(width, 131, rarity)));
    }
  }
}

}  // namespace
}  // namespace cytomill::test
