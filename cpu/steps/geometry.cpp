#include <algorithm>
#include <memory>
#include <vector>

#include "core/math/resize.h"
#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/filters.h"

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

// The terms of Resampling::weighted_sum for an axis that does not grow, worked out once.
class Shrinking {
 public:
  struct Term {
    int index;
    int weight;
  };

  explicit Shrinking(Resampling axis) {
    for (std::int64_t start = 0; start < axis.from * axis.to; start += axis.from) {
      const std::int64_t end = start + axis.from;
      for (std::int64_t i = start / axis.to; i * axis.to < end; ++i) {
        const std::int64_t shared = std::min((i + 1) * axis.to, end) - std::max(i * axis.to, start);
        terms_.push_back({static_cast<int>(i), static_cast<int>(shared)});
      }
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

struct ShrinkPlan {
  Resize resize;
  Shrinking across;
  Shrinking down;
};

template <class Sample>
class ShrunkRows final : public RowStream {
 public:
  ShrunkRows(const LazyImage& input, std::shared_ptr<const ShrinkPlan> plan)
      : input_(input),
        plan_(std::move(plan)),
        channels_(input.shape.channels),
        // Whole numbers add up exactly in either order, and going down first suits vectors.
        across_first_(std::is_floating_point_v<Sample> && plan_->resize.across_first),
        sums_(plan_->resize.across.to * channels_),
        between_(across_first_ ? sums_.size() : input.shape.width * channels_) {}

  const void* row(int y, void* buffer) override {
    std::ranges::fill(across_first_ ? sums_ : between_, 0);
    for (const auto [index, weight] : plan_->down[y]) {
      // Neighbouring results share a row, but a stream gives each only once.
      if (index != last_index_) last_row_ = input_.row<Sample>(last_index_ = index);
      if (across_first_) {
        sum_across(last_row_, between_);
        for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * between_[i];
      } else {
        simd::filters().add_weighted(kTypeOf<Sample>, last_row_, weight,
                                     static_cast<int>(between_.size()), between_.data());
      }
    }
    if (!across_first_) sum_across(between_.data(), sums_);
    std::ranges::transform(
        sums_, static_cast<Sample*>(buffer),
        [resize = plan_->resize](double sum) { return resize.result<Sample>(sum); });
    return buffer;
  }

 private:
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

  RowReader input_;
  std::shared_ptr<const ShrinkPlan> plan_;
  int channels_;
  bool across_first_;
  std::vector<double> sums_;
  std::vector<double> between_;
  int last_index_ = -1;
  const Sample* last_row_ = nullptr;
};

LazyOutcome crop(const StepContext& context) {
  const Point corner = {context.step.arguments.integer("x"), context.step.arguments.integer("y")};
  return {through_samples(context.input, [&](const LazyImage& input) {
    return filtered<CroppedRows>(input, context.step.shape.with(input.shape.type), 0, corner);
  })};
}

LazyOutcome resize(const StepContext& context) {
  const Resize resize(context.input.shape, context.step.shape);
  const auto plan = std::make_shared<const ShrinkPlan>(
      ShrinkPlan{resize, Shrinking(resize.across), Shrinking(resize.down)});
  return {with_sample_type(context.input.shape.type, [&]<class Sample>(Sample) {
    return filtered<ShrunkRows<Sample>>(context.input, context.step.shape, 0, plan);
  })};
}

// The terms of each result along each axis are listed first.
BandScratch resize_scratch(const Step& step) {
  constexpr double kTermBytes = 72;
  return {kTermBytes * (step.input_shape().width + step.input_shape().height)};
}

bool only_shrinks(const Step& step) {
  return step.shape.width <= step.input_shape().width &&
         step.shape.height <= step.input_shape().height;
}

}  // namespace

std::vector<StepEntry> steps_in_geometry() {
  return {{"crop", crop, Reads::kRowsOnce},
          {"resize", resize, Reads::kRowsOnce, resize_scratch, only_shrinks}};
}

}  // namespace cytomill::cpu
