#include "cpu/simd/filters.h"

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/gaussian_rows.h"
#include "pipeline/steps/filters.h"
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

// The box filter on whole numbers: running sums down the columns, and then along the row.
class MeanRows final : public RowStream {
 public:
  MeanRows(const LazyImage& input, int radius, Border border)
      : shape_(input.shape),
        radius_(radius),
        border_(border),
        // The row that leaves is one further away.
        window_(input, radius + 1, 0, border),
        columns_(static_cast<std::size_t>(shape_.width + 2 * radius) * shape_.channels),
        boxes_(static_cast<std::size_t>(shape_.width) * shape_.channels) {}

  const void* row(int y, void* buffer) override {
    window_.centre_on(y);
    if (std::exchange(has_started_, true)) {
      move_window(window_[y + radius_], window_[y - radius_ - 1]);
    } else {
      const std::vector<std::uint16_t> zeros(boxes_.size());
      for (int k = -radius_; k <= radius_; ++k) move_window(window_[y + k], zeros.data());
    }
    for (int channel = 0; channel < shape_.channels; ++channel) sum_along_row(channel);
    simd::filters().take_means(shape_.type, radius_, boxes_.data(), static_cast<int>(boxes_.size()),
                               buffer);
    return buffer;
  }

 private:
  std::uint32_t* first_column() { return &columns_[radius_ * shape_.channels]; }

  void move_window(const void* entering, const void* leaving) {
    simd::filters().move_window(shape_.type, entering, leaving, static_cast<int>(boxes_.size()),
                                first_column());
  }

  void sum_along_row(int channel) {
    const std::ptrdiff_t step = shape_.channels;
    const std::ptrdiff_t halo = radius_ * step;
    std::uint32_t* columns = first_column() + channel;
    for (int i = 1; i <= radius_; ++i) {
      for (const int x : {-i, shape_.width - 1 + i}) {
        columns[x * step] = columns[fold(x, shape_.width, border_) * step];
      }
    }
    std::uint64_t box = 0;
    for (std::ptrdiff_t i = -halo; i < halo; i += step) box += columns[i];
    std::uint64_t* boxes = &boxes_[channel];
    for (std::ptrdiff_t i = 0, end = shape_.width * step; i < end; i += step) {
      boxes[i] = box + columns[i + halo];
      box += std::uint64_t{columns[i + halo]} - columns[i - halo];
    }
  }

  Shape shape_;
  int radius_;
  Border border_;
  RowWindow window_;
  std::vector<std::uint32_t> columns_;  // With a halo at each end.
  std::vector<std::uint64_t> boxes_;
  bool has_started_ = false;
};

LazyOutcome gaussian(const StepContext& context) {
  const Shape& shape = context.input.shape;
  return {with_sample_type(shape.type, [&]<class Sample>(Sample) {
    return filtered<SmoothedRows<Sample>>(context.input, shape,
                                          gaussian_radius(context.step.arguments, shape.type),
                                          gaussian_taps<Sample>(context.step.arguments));
  })};
}

LazyOutcome mean(const StepContext& context) {
  const int radius = context.step.arguments.integer("radius");
  LazyImage result = box_mean(context.input, radius, Border::kReflect);
  for (int i = 1; i < context.step.arguments.integer("iterations"); ++i) {
    result = box_mean(stored(result), radius, Border::kReflect);
  }
  return {std::move(result)};
}

LazyOutcome median(const StepContext& context) {
  return {through_samples(context.input, median_3x3)};
}

LazyOutcome sharpen(const StepContext& context) {
  return {apply_stencil(context.input, sharpen_stencil(context.step.arguments))};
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

BandScratch mean_scratch(const Step& step) {
  return {step.arguments.integer("iterations") > 1 ? 2 * bytes_of(step) : 0,
          ring_of(step.shape, kernel_size_of(step) + 2)};
}

BandScratch median_scratch(const Step& step) {
  return {.threads =
              ring_of(step.shape.type == Type::kMask ? step.shape.with(Type::kU8) : step.shape, 3)};
}

bool has_integers(const Step& step) {
  return step.shape.type != Type::kF32;
}

bool is_3x3(const Step& step) {
  return step.arguments.integer("radius") == 1;
}

}  // namespace

LazyImage box_mean(const LazyImage& input, int radius, Border border) {
  if (input.shape.type != Type::kF32) {
    return filtered<MeanRows>(input, input.shape, radius + 1, radius, border);
  }
  return stored(*input.workspace, reference::box_mean(*stored(input).image, radius, border));
}

std::vector<StepEntry> steps_in_filters() {
  return {{"gaussian", gaussian, Reads::kRowsOnce, gaussian_scratch},
          {"mean", mean, Reads::kRowsOnce, mean_scratch, has_integers},
          {"median", median, Reads::kRowsOnce, median_scratch, is_3x3},
          {"sharpen", sharpen, Reads::kRowsOnce, stencil_scratch}};
}

}  // namespace cytomill::cpu
