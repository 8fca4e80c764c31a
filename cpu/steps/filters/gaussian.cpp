// gaussian, as a pass along the rows and then one down the columns.

#include "pipeline/steps/gaussian.h"

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/filters.h"
#include "cpu/simd/gaussian_rows.h"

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
        early_count_(gaussian_rows_at_once(shape_.type, radius_) - 1),
        progress_(shape_.height, radius_),
        padded_(*input.workspace, shape_, 1, radius_),
        partials_(*input.workspace, shape_.with(kTypeOf<typename Math::Partial>),
                  std::min(progress_.rows_held() + early_count_, shape_.height)),
        early_(*input.workspace, shape_, shape_.height > early_count_ ? early_count_ : 0) {
    for (int k = -radius_; k <= radius_; ++k)
      along_.push_back(padded_[0] + k * pixel_bytes(shape_));
  }

  const void* row(int y, void* buffer) override {
    if constexpr (std::is_same_v<Sample, float>) {
      if (y < early_end_) return early_[y];
      if (early_count_ > 0 && y + early_count_ < shape_.height) {
        std::array<float*, kFloatRowsAtOnce> results{static_cast<float*>(buffer)};
        for (int i = 1; i < kFloatRowsAtOnce; ++i) {
          results[i] = reinterpret_cast<float*>(early_[y + i]);
        }
        early_end_ = y + kFloatRowsAtOnce;
        simd::filters().smooth_float_rows(taps_.data(), windows_of(y, early_end_ - 1), samples(),
                                          results);
        return buffer;
      }
    }
    simd::filters().smooth_partials(shape_.type, taps_.data(), windows_of(y, y), samples(), buffer);
    return buffer;
  }

 private:
  [[nodiscard]] int samples() const { return shape_.width * shape_.channels; }

  // The partials under those rows' windows, from the top down.
  std::span<const void* const> windows_of(int first, int last) {
    for (int y = first; y <= last; ++y) {
      progress_.centre_on(y, [&](int entering) {
        input_->write_row(entering, padded_[0], shape_);
        padded_.pad(padded_[0], radius_, Border::kReflect);
        simd::filters().smooth_to_partials(shape_.type, taps_.data(), along_, samples(),
                                           partials_[entering]);
      });
    }
    down_.resize(taps_.size() + (last - first));
    int y = first - radius_;
    for (const void*& partial : down_) partial = partials_[reflect(y++, shape_.height)];
    return down_;
  }

  std::unique_ptr<RowStream> input_;
  Shape shape_;
  std::vector<typename Math::Tap> taps_;
  int radius_;
  int early_count_;
  WindowProgress progress_;
  RowRing padded_;
  RowRing partials_;
  RowRing early_;  // Results that were made before they were asked for, up to early_end_.
  int early_end_ = 0;
  std::vector<const void*> along_;
  std::vector<const void*> down_;
};

LazyOutcome gaussian(const StepContext& context) {
  const Shape& shape = context.input.shape;
  return {with_sample_type(shape.type, [&]<class Sample>(Sample) {
    return filtered<SmoothedRows<Sample>>(context.input, shape,
                                          gaussian_radius(context.step.arguments, shape.type),
                                          gaussian_taps<Sample>(context.step.arguments));
  })};
}

BandScratch gaussian_scratch(const Step& step) {
  const Shape& input = step.input_shape();
  const int size = kernel_size_of(step);
  const Shape partials = input.with(input.type == Type::kU8 ? Type::kU16 : Type::kF32);
  // Each row that is made early takes one more partial, and a place to wait in.
  const int early_rows = gaussian_rows_at_once(input.type, size / 2) - 1;
  ThreadBytes rings = ring_of(partials, size + early_rows);
  rings.each += ring_of(partials, early_rows).each;
  return {.threads = rings};
}

}  // namespace

std::vector<StepEntry> steps_in_gaussian() {
  return {{"gaussian", gaussian, Reads::kRowsOnce, gaussian_scratch}};
}

}  // namespace cytomill::cpu
