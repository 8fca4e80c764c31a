#include <vector>

#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/windows.h"

namespace cytomill::cpu {
namespace {

class MedianRows final : public RowStream {
 public:
  MedianRows(const LazyImage& input, int radius)
      : shape_(input.shape), radius_(radius), window_(input, radius, radius, Border::kReplicate) {}

  const void* row(int y, void* buffer) override {
    window_.centre_on(y);
    places_.clear();
    for (int j = -radius_; j <= radius_; ++j) {
      for (int k = -radius_; k <= radius_; ++k)
        places_.push_back(window_[y + j] + k * pixel_bytes(shape_));
    }
    const int count = shape_.width * shape_.channels;
    cancellation_point(count * std::ssize(places_));
    simd::windows().median(shape_.type, places_, count, buffer);
    return buffer;
  }

 private:
  Shape shape_;
  int radius_;
  RowWindow window_;
  std::vector<const void*> places_;
};

LazyOutcome median(const StepContext& context) {
  const int radius = context.step.arguments.integer("radius");
  return {through_samples(context.input, [&](const LazyImage& input) {
    return radius == 1 ? median_3x3(input)
                       : filtered<MedianRows>(input, input.shape, radius, radius);
  })};
}

BandScratch median_scratch(const Step& step) {
  const Shape samples = step.shape.type == Type::kMask ? step.shape.with(Type::kU8) : step.shape;
  return {.threads = ring_of(samples, kernel_size_of(step))};
}

}  // namespace

std::vector<StepEntry> steps_in_median() {
  return {{"median", median, Reads::kRowsOnce, median_scratch}};
}

}  // namespace cytomill::cpu
