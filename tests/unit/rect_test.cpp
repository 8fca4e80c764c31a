#include "core/rect.h"

#include "codec/raw.h"
#include "tests/unit/support.h"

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

}  // namespace
}  // namespace cytomill::test
