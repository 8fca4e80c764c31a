#include "cpu/simd/filters.h"

#include <utility>
#include <vector>

#include "cpu/row_ring.h"
#include "cpu/steps.h"
#include "pipeline/steps/gaussian.h"

namespace cytomill::cpu {
namespace {

// Each row is smoothed along its length as it enters a ring, and the ring is then summed down.
template <class Sample, class Math = Smoothing<Sample>>
class SmoothedRows final : public RowStream {
 public:
  SmoothedRows(const LazyImage& input, std::vector<typename Math::Tap> taps)
      : input_(input.open()),
        shape_(input.shape),
        taps_(std::move(taps)),
        radius_(static_cast<int>(taps_.size()) / 2),
        progress_(shape_.height, radius_),
        padded_(*input.workspace, shape_, 1, radius_),
        partials_(*input.workspace, shape_.with(kTypeOf<typename Math::Partial>),
                  progress_.rows_held()),
        down_(taps_.size()) {
    for (int k = -radius_; k <= radius_; ++k)
      along_.push_back(padded_[0] + k * pixel_bytes(shape_));
  }

  const void* row(int y, void* room) override {
    const simd::FilterKernels& kernels = simd::filters();
    const int count = shape_.width * shape_.channels;
    progress_.centre_on(y, [&](int entering) {
      input_->write_row(entering, padded_[0], shape_);
      padded_.pad(padded_[0], radius_, Border::kReflect);
      kernels.smooth_to_partials(shape_.type, taps_.data(), along_, count, partials_[entering]);
    });
    for (int k = -radius_; k <= radius_; ++k) {
      down_[radius_ + k] = partials_[reflect(y + k, shape_.height)];
    }
    kernels.smooth_partials(shape_.type, taps_.data(), down_, count, room);
    return room;
  }

 private:
  std::unique_ptr<RowStream> input_;
  Shape shape_;
  std::vector<typename Math::Tap> taps_;
  int radius_;
  WindowProgress progress_;
  RowRing padded_;
  RowRing partials_;
  std::vector<const void*> along_;
  std::vector<const void*> down_;
};

}  // namespace

LazyOutcome gaussian(const Call& call) {
  const Shape& shape = call.input.shape;
  return {with_sample_type(shape.type, [&]<class Sample>(Sample) {
    return filtered<SmoothedRows<Sample>>(call.input, shape,
                                          gaussian_radius(call.step.arguments, shape.type),
                                          gaussian_taps<Sample>(call.step.arguments));
  })};
}

}  // namespace cytomill::cpu
