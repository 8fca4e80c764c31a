#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/math/footprint.h"
#include "core/math/resize.h"
#include "cpu/kernels/enlarging.h"
#include "cpu/kernels/row_pair.h"
#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/resize.h"

namespace cytomill::cpu {
namespace {

class CroppedRows final : public RowStream {
 public:
  CroppedRows(const LazyImage& input, Point corner)
      : input_(input), top_(corner.y), offset_(corner.x * pixel_bytes(input.shape)) {}

  const void* row(int y, void* /*room*/) override {
    return input_.row<std::byte>(top_ + y) + offset_;
  }

 private:
  RowReader input_;
  int top_;
  std::ptrdiff_t offset_;
};

// The terms of Resampling::weighted_sum for each of an axis's results, worked out once.
class AxisTerms {
 public:
  struct Term {
    int index;
    int weight;
  };

  explicit AxisTerms(Resampling axis) {
    for (int index = 0; index < axis.to; ++index) {
      const auto [first, last, first_weight, last_weight] = Footprint(axis, index);
      terms_.push_back({first, static_cast<int>(first_weight)});
      for (int i = first + 1; i < last; ++i) terms_.push_back({i, static_cast<int>(axis.to)});
      if (last_weight > 0) terms_.push_back({last, static_cast<int>(last_weight)});
      starts_.push_back(terms_.size());
    }
  }

  std::span<const Term> operator[](int index) const {
    return {terms_.data() + starts_[index], terms_.data() + starts_[index + 1]};
  }

 private:
  std::vector<Term> terms_;
  std::vector<std::size_t> starts_ = {0};
};

struct ResizePlan {
  Resize resize;
  AxisTerms across;
  AxisTerms down;
};

template <class Sample>
class ResizedRows final : public RowStream {
 public:
  ResizedRows(const LazyImage& input, std::shared_ptr<const ResizePlan> plan)
      // Neighbouring results share up to two rows, but a stream gives each only once.
      : input_(input, 1, 0, Border::kReplicate),
        plan_(std::move(plan)),
        channels_(input.shape.channels),
        // Whole numbers add up exactly in either order, and going down first suits vectors. But
        // that reads a whole input row for each result row, which is too many when enlarging.
        across_first_(
            plan_->resize.across_first &&
            (std::is_floating_point_v<Sample> || plan_->resize.down.to > plan_->resize.down.from)),
        sums_(plan_->resize.across.to * channels_),
        columns_(across_first_ ? 0 : input.shape.width * channels_) {}

  const void* row(int y, void* buffer) override {
    std::ranges::fill(across_first_ ? sums_ : columns_, 0);
    for (const auto [index, weight] : plan_->down[y]) {
      cancellation_point(std::ssize(sums_));
      if (across_first_) {
        const std::vector<double>& summed = summed_across(index);
        for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * summed[i];
      } else {
        simd::resize().add_weighted(kTypeOf<Sample>, input_row(index), weight,
                                    static_cast<int>(columns_.size()), columns_.data());
      }
    }
    if (!across_first_) sum_across(columns_.data(), sums_);
    simd::resize().take_results(plan_->resize, sums_.data(), static_cast<int>(sums_.size()),
                                kTypeOf<Sample>, buffer);
    return buffer;
  }

 private:
  const Sample* input_row(int index) {
    cancellation_point(plan_->resize.across.from);
    input_.centre_on(index);
    return reinterpret_cast<const Sample*>(input_[index]);
  }

  const std::vector<double>& summed_across(int index) {
    return summed_rows_.get(index, sums_.size(),
                            [&](std::vector<double>& sums) { sum_across(input_row(index), sums); });
  }

  template <class Number>
  void sum_across(const Number* row, std::vector<double>& sums) const {
    for (int channel = 0; channel < channels_; ++channel) {
      for (int x = 0; x < plan_->resize.across.to; ++x) {
        double sum = 0;
        for (const auto [index, weight] : plan_->across[x]) {
          sum += static_cast<double>(weight) * row[index * channels_ + channel];
        }
        sums[x * channels_ + channel] = sum;
      }
    }
  }

  RowWindow input_;
  std::shared_ptr<const ResizePlan> plan_;
  int channels_;
  bool across_first_;
  std::vector<double> sums_;
  std::vector<double> columns_;
  RowPair<double> summed_rows_;
};

// Shrinks whole numbers by whole factors, where all samples of a result's block weigh the same.
class BinnedRows final : public RowStream {
 public:
  static bool suits(const Shape& from, const Shape& to) {
    // A block's sum must fit in 31 bits.
    constexpr int kMostBlockPixels = 1 << 15;
    return from.type != Type::kF32 && from.width % to.width == 0 && from.height % to.height == 0 &&
           from.pixels() / to.pixels() <= kMostBlockPixels;
  }

  BinnedRows(const LazyImage& input, const Resize& resize)
      : input_(input),
        shape_(input.shape),
        resize_(resize),
        columns_(shape_.width * shape_.channels),
        sums_(resize.across.to * shape_.channels) {}

  const void* row(int y, void* buffer) override {
    const simd::ResizeKernels& kernels = simd::resize();
    const auto factor = static_cast<int>(resize_.down.from / resize_.down.to);
    std::ranges::fill(columns_, 0);
    for (int k = 0; k < factor; ++k) {
      kernels.add_row(shape_.type, input_.row(y * factor + k), static_cast<int>(columns_.size()),
                      columns_.data());
    }
    kernels.sum_blocks(resize_, columns_.data(), shape_.channels, sums_.data());
    kernels.take_results(resize_, sums_.data(), static_cast<int>(sums_.size()), shape_.type,
                         buffer);
    return buffer;
  }

 private:
  RowReader input_;
  Shape shape_;
  Resize resize_;
  std::vector<std::uint32_t> columns_;
  std::vector<double> sums_;
};

LazyOutcome crop(const StepContext& context) {
  const Point corner = {context.step.arguments.integer("x"), context.step.arguments.integer("y")};
  return {through_samples(context.input, [&](const LazyImage& input) {
    return filtered<CroppedRows>(input, context.step.shape.with(input.shape.type), 0, corner);
  })};
}

LazyImage resized(const LazyImage& input, const Shape& shape) {
  const Resize resize(input.shape, shape);
  if (BinnedRows::suits(input.shape, shape)) return filtered<BinnedRows>(input, shape, 0, resize);
  if (enlarges_bytes(input.shape, shape)) return enlarge_bytes(input, shape, resize);
  const auto plan = std::make_shared<const ResizePlan>(
      ResizePlan{resize, AxisTerms(resize.across), AxisTerms(resize.down)});
  return with_sample_type(shape.type, [&]<class Sample>(Sample) {
    return filtered<ResizedRows<Sample>>(input, shape, 0, plan);
  });
}

LazyOutcome resize(const StepContext& context) {
  LazyImage result = resized(context.input, context.step.shape);
  result.pixels = std::max(result.pixels, context.step.shape.pixels());
  return {std::move(result)};
}

// The terms of each result along each axis are listed first. A band holds up to three rows of
// doubles as wide as the result, and one as wide as the input.
BandScratch resize_scratch(const Step& step) {
  constexpr double kTermBytes = 72;
  const Shape& input = step.input_shape();
  const Shape as_floats = {Type::kF32, 2 * (3 * step.shape.width + input.width), step.shape.height,
                           input.channels};
  return {kTermBytes *
              (std::max(input.width, step.shape.width) + std::max(input.height, step.shape.height)),
          ring_of(input, 3) + ring_of(as_floats, 1)};
}

}  // namespace

std::vector<StepEntry> steps_in_geometry() {
  return {{"crop", crop, Reads::kRowsOnce}, {"resize", resize, Reads::kRowsOnce, resize_scratch}};
}

}  // namespace cytomill::cpu
