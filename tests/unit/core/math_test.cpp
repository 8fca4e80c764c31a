#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>
#include <vector>

#include "core/math/divisor.h"
#include "core/math/exact_sum.h"
#include "core/math/portable.h"
#include "core/math/stencil.h"
#include "pipeline/steps/threshold.h"

namespace cytomill::test {
namespace {

TEST(PortableMath, IsWithinRoundingOfLibm) {
  for (int i = -5000; i < 5000; ++i) {
    const double x = 0.137 * i;
    EXPECT_NEAR(portable_exp(x) / std::exp(x), 1, 2 * DBL_EPSILON) << x;
    EXPECT_NEAR(portable_log(std::exp(x)), x, 4 * DBL_EPSILON * (1 + std::abs(x))) << x;
  }
}

// A wrong last bit changes a pixel only where the quotient is at a tie, or next to one.
TEST(Divisor, GivesTheBitsOfARealDivisionAroundTies) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 3000; ++i) {
    const double value = i % 2 == 0 ? std::uniform_real_distribution(-1e3, 1e3)(random)
                                    : static_cast<double>(1 + random() % (1ULL << (1 + i % 37)));
    const Divisor divisor(value);
    for (int whole = 0; whole < 256; ++whole) {
      const double tie = (whole + 0.5) * value;
      for (const double dividend : {std::nextafter(tie, 0.0), tie, std::nextafter(tie, 2 * tie)}) {
        ASSERT_EQ(divisor.divide(dividend), dividend / value) << dividend << " / " << value;
        ASSERT_EQ(nearest_int(-dividend / value), std::lrint(-dividend / value));
      }
    }
  }
}

TEST(StencilMath, AFloatRootRoundsEveryByteGradientAsADoubleDoes) {
  for (int a = 0; a <= 300; ++a) {
    for (int b = 0; b <= a; ++b) {
      ASSERT_EQ(magnitude<std::uint8_t>(a, b), std::min(255L, std::lround(std::hypot(a, b))));
    }
  }
}

TEST(ExactSum, KeepsTheSmallestFloatAmongTermsOfEverySize) {
  std::mt19937 random(1);
  std::vector<float> terms = {-FLT_TRUE_MIN};
  for (int i = 0; i < 5000; ++i) {
    const float term =
        std::ldexp(std::uniform_real_distribution(1.0F, 1.999F)(random), i % 277 - 149);
    terms.insert(terms.end(), {term, -term});
  }
  std::ranges::shuffle(terms, random);
  Moments moments{};
  for (const float term : terms) moments.add(term);
  EXPECT_EQ(moments.sum.value(), -FLT_TRUE_MIN);
  EXPECT_EQ(moments.lowest(), std::ranges::min(terms));
  EXPECT_EQ(moments.highest(), std::ranges::max(terms));
}

TEST(ExactSum, HasRoomForTheLargestImageOfTheLargestFloats) {
  // Doubling the digits doubles the terms.
  Moments moments{};
  for (const float term : {-FLT_MAX, -FLT_MAX, FLT_MAX}) moments.add(term);
  for (int i = 0; i < 30; ++i) {
    for (std::int64_t& digit : moments.sum.digits) digit *= 2;
    for (std::int64_t& digit : moments.squares.digits) digit *= 2;
    moments.carry();
  }
  EXPECT_DOUBLE_EQ(moments.variance(std::int64_t{3} << 30), 8.0 / 9 * FLT_MAX * FLT_MAX);
}

TEST(ExactSum, GivesTheVarianceOfASlideWithOver32BitsOfSamples) {
  Moments moments{};
  for (const float term : {65535.F, 65533.F, 65531.F}) moments.add(term);
  for (int i = 0; i < 36; ++i) {
    for (std::int64_t& digit : moments.sum.digits) digit *= 2;
    for (std::int64_t& digit : moments.squares.digits) digit *= 2;
    moments.carry();
  }
  EXPECT_DOUBLE_EQ(moments.variance(std::int64_t{3} << 36), 8.0 / 3);
}

TEST(LevelMath, ChoosesLevelsForASlideWithOver32BitsOfSamples) {
  std::vector<std::uint64_t> counts(256);
  counts[10] = counts[20] = counts[200] = counts[210] = std::uint64_t{1} << 33;
  EXPECT_EQ(threshold_from_counts(counts, Type::kU8, {}, {ThresholdSettings::Method::kOtsu}).a, 20);
  EXPECT_EQ(Percentiles::place_of(50, (std::int64_t{1} << 35) + 1).below, std::int64_t{1} << 34);
}

}  // namespace
}  // namespace cytomill::test
