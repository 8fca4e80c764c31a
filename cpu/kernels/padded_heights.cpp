#include "cpu/kernels/padded_heights.h"

#include <algorithm>

namespace cytomill::cpu {
namespace {

Runs runs_of_mask(const Call& call) {
  const Image* mask = call.operand("mask");
  return mask != nullptr ? Runs(call.workspace(), *mask) : Runs(call.workspace(), call.input.shape);
}

}  // namespace

Landscape::Landscape(const Call& call, bool invert)
    : runs_(runs_of_mask(call)),
      parts_(call.workspace(), runs_.all(), runs_.label_components(4)),
      pitch_(call.input.shape.width + 2),
      heights_(call.workspace(), std::size_t{pitch_} * (call.input.shape.height + 2)) {
  const Image& image = call.image();
  std::fill_n(heights_.begin(), pitch_, 0);
  std::fill_n(heights_.end() - pitch_, pitch_, 0);
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    call.workspace().for_each_row(image.shape(), [&](int y) {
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
