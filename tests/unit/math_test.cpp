#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>
#include <vector>

#include "core/exact_sum.h"
#include "core/portable_math.h"
#include "core/stencil_math.h"

namespace cytomill::test {
namespace {

TEST(PortableMath, IsWithinRoundingOfLibm) {
  for (int i = -5000; i < 5000; ++i) {
    const double x = 0.137 * i;
    EXPECT_NEAR(portable_exp(x) / std::exp(x), 1, 2 * DBL_EPSILON) << x;
    EXPECT_NEAR(portable_log(std::exp(x)), x, 4 * DBL_EPSILON * (1 + std::abs(x))) << x;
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

}  // namespace
}  // namespace cytomill::test
