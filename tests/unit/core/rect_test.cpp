#include "core/image/rect.h"

#include <random>

#include "codec/raw.h"
#include "tests/unit/support/support.h"

namespace cytomill::test {
namespace {

TEST(Rect, CropsAsTheCropStepDoesAtEveryBitOffset) {
  for (const Shape& shape : {Shape{Type::kMask, 131, 5}, Shape{Type::kU16, 131, 5, 3}}) {
    const Image image = textured(shape);
    for (int left = 0; left < 66; ++left) {
      const std::string step = "crop y=1 height=3 width=65 x=" + std::to_string(left);
      ASSERT_TRUE(identical(cropped(image, {left, 1, left + 65, 4}),
                            result_of(reference_backend(), step, image)))
          << step;
    }
  }
}

TEST(Rect, PastesAMaskAtEveryBitOffsetAndTouchesNothingElse) {
  const Image mask = textured({Type::kMask, 101, 2});
  for (int left = -40; left < 130; ++left) {
    Image canvas = Image::zeros({Type::kMask, 200, 2});
    paste(mask, {left, 0}, canvas, {});
    const auto moved = [&](int x, int y, int) { return mask.labels()[{x - left, y}]; };
    ASSERT_TRUE(identical(canvas, draw(canvas.shape(), moved))) << left;
  }
}

TEST(Rect, HalvesByTheMeanAndKeepsTheLastColumnAndRow) {
  const Image half = halved(draw({Type::kU8, 3, 3}, [](int x, int y, int) { return x + 10 * y; }));
  EXPECT_EQ(encode_raw(half), (std::string{6, 7, 21, 22}));
  const Image labels =
      halved(draw({Type::kLabels, 2, 2}, [](int x, int y, int) { return x * y * 70'000; }));
  EXPECT_EQ(sample_at(labels, 0, 0), 70'000);
}

TEST(DeflatedPixels, ComeBackWholeOrAreRefused) {
  const Image mask = textured({Type::kMask, 45, 9});
  EXPECT_TRUE(identical(inflate_raw(deflate_raw(mask), mask.shape()), mask));
  EXPECT_THAT(refusal([&] { inflate_raw(deflate_raw(mask), {Type::kMask, 45, 10}); }),
              ::testing::HasSubstr("not those of 45x10"));
}

TEST(DeflatedPixels, KeepLabelsOfEveryKindAndLength) {
  std::mt19937 random(3);
  const std::vector<std::function<double(int, int, int)>> kinds = {
      [](int, int, int) { return 0; },
      [](int, int, int) { return 4e9; },
      [&](int, int, int) { return random(); },
      [&](int, int, int) { return random() % 3 * 251; },
      [](int x, int y, int) { return (x + y) / 70 % 2 * (y / 9 + 1); },
      [](int x, int y, int) { return y % 17 == 0 && x < 3; }};
  for (const auto& kind : kinds) {
    for (const int width : {1, 2, 7, 64, 65, 512, 8192, 8193}) {
      const Image labels = draw({Type::kLabels, width, width == 512 ? 100 : 3}, kind);
      ASSERT_TRUE(identical(inflate_raw(deflate_raw(labels), labels.shape()), labels)) << width;
    }
  }
  const Image stripes = draw({Type::kLabels, 512, 512}, kinds[4]);
  EXPECT_LT(deflate_raw(stripes).size(), stripes.shape().bytes() / 50);
}

}  // namespace
}  // namespace cytomill::test
