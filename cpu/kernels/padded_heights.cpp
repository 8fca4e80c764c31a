#include "cpu/kernels/padded_heights.h"

#include <algorithm>

namespace cytomill::cpu {
namespace {

Runs runs_of_mask(const StepContext& context) {
  const Image* mask = context.operand("mask");
  return mask != nullptr ? Runs(context.workspace(), *mask)
                         : Runs(context.workspace(), context.input.shape);
}

}  // namespace

PaddedHeights::PaddedHeights(const StepContext& context, bool invert)
    : runs_(runs_of_mask(context)),
      parts_(context.workspace(), runs_.all(), runs_.label_components(4)),
      pitch_(context.input.shape.width + 2),
      heights_(context.workspace(), std::size_t{pitch_} * (context.input.shape.height + 2)) {
  const Image& image = context.image();
  std::fill_n(heights_.begin(), pitch_, 0);
  std::fill_n(heights_.end() - pitch_, pitch_, 0);
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    context.workspace().for_each_row(image.shape(), [&](int y) {
      std::uint32_t* heights = &heights_[cell_of({0, y})];
      const auto* samples = image.row<Sample>(y);
      std::fill_n(heights - 1, pitch_, 0);
      for (const Run run : runs_.row(y)) {
        for (int x = run.start; x < run.end; ++x) heights[x] = height_key(samples[x], invert);
      }
    });
  });
}

}  // namespace cytomill::cpu
