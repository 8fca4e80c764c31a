// mean, as running sums down the columns and then along the row.

#include <deque>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/box_means.h"

namespace cytomill::cpu {
namespace {

// `Box` holds the sum of a window.
template <class Box>
class IntegerMeanRows final : public RowStream {
 public:
  IntegerMeanRows(const LazyImage& input, int radius, Border border)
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
    const auto count = static_cast<int>(boxes_.size());
    if constexpr (std::is_same_v<Box, std::int32_t>) {
      simd::box_means().take_small_means(shape_.type, radius_, boxes_.data(), count, buffer);
    } else {
      simd::box_means().take_means(shape_.type, radius_, boxes_.data(), count, buffer);
    }
    return buffer;
  }

 private:
  std::uint32_t* first_column() { return &columns_[radius_ * shape_.channels]; }

  void move_window(const void* entering, const void* leaving) {
    simd::box_means().move_window(shape_.type, entering, leaving, static_cast<int>(boxes_.size()),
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
    Box box = 0;
    for (std::ptrdiff_t i = -halo; i <= halo; i += step) box += columns[i];
    Box* boxes = &boxes_[channel];
    boxes[0] = box;
    for (std::ptrdiff_t i = step, end = shape_.width * step; i < end; i += step)
      boxes[i] = box += static_cast<std::int32_t>(columns[i + halo] - columns[i - halo - step]);
  }

  Shape shape_;
  int radius_;
  Border border_;
  RowWindow window_;
  std::vector<std::uint32_t> columns_;  // With a halo at each end.
  std::vector<Box> boxes_;
  bool has_started_ = false;
};

// The means down each column of a window of floats, whose sums must be exact. Doubles serve while
// the window's samples are near enough in size, and wide numbers, which are far slower, otherwise.
class FloatColumns {
 public:
  FloatColumns(const LazyImage& input, int radius, Border border)
      : radius_(radius),
        samples_(input.shape.width * input.shape.channels),
        // The row that leaves is one further away.
        window_(input, radius + 1, 0, border),
        sums_(samples_) {}

  void take_means(int y, float* means) {
    window_.centre_on(y);
    const bool has_started = !ranges_.empty();
    const bool was_wide = wide_rows_left_ > 0;
    // Each change of method sums a whole window again, so wide numbers stay for a window's height.
    wide_rows_left_ = fits_doubles(y) ? std::max(wide_rows_left_ - 1, 0) : 2 * radius_ + 1;
    const bool is_wide = wide_rows_left_ > 0;
    if (has_started && is_wide == was_wide) {
      move_window(row(y + radius_), row(y - radius_ - 1), is_wide);
    } else {
      const std::vector<float> zeros(samples_);
      std::ranges::fill(sums_, 0);
      wide_sums_.assign(is_wide ? samples_ : 0, {});
      for (int k = -radius_; k <= radius_; ++k) move_window(row(y + k), zeros.data(), is_wide);
    }
    if (is_wide) {
      for (int i = 0; i < samples_; ++i) means[i] = BoxMean<float>{radius_}.partial(wide_sums_[i]);
    } else {
      simd::box_means().take_float_means(radius_, sums_.data(), samples_, means);
    }
  }

 private:
  [[nodiscard]] const float* row(int y) const { return reinterpret_cast<const float*>(window_[y]); }

  // It judges the window on row y together with the row that has just left it.
  bool fits_doubles(int y) {
    for (int k = ranges_.empty() ? -radius_ : radius_; k <= radius_; ++k)
      ranges_.push_back(simd::box_means().exponents(row(y + k), samples_));
    if (std::ssize(ranges_) > 2 * radius_ + 2) ranges_.pop_front();
    simd::ExponentRange all;
    for (const simd::ExponentRange range : ranges_) all.widen(range);
    return all.adds_exactly(ranges_.size());
  }

  void move_window(const float* entering, const float* leaving, bool is_wide) {
    cancellation_point(samples_);
    if (!is_wide) {
      simd::box_means().move_float_window(entering, leaving, samples_, sums_.data());
      return;
    }
    for (int i = 0; i < samples_; ++i) {
      wide_sums_[i].enter(entering[i]);
      wide_sums_[i].leave(leaving[i]);
    }
  }

  int radius_;
  int samples_;
  RowWindow window_;
  std::deque<simd::ExponentRange> ranges_;  // One for each row.
  std::vector<double> sums_;
  std::vector<RunningSum<float>> wide_sums_;
  int wide_rows_left_ = 0;
};

class FloatMeanRows final : public RowStream {
 public:
  FloatMeanRows(const LazyImage& input, int radius, Border border)
      : channels_(input.shape.channels),
        samples_(input.shape.width * channels_),
        radius_(radius),
        border_(border),
        columns_(input, radius, border),
        padded_(*input.workspace, input.shape, 1, radius),
        boxes_(samples_) {}

  const void* row(int y, void* buffer) override {
    auto* partials = reinterpret_cast<float*>(padded_[0]);
    auto* results = static_cast<float*>(buffer);
    columns_.take_means(y, partials);
    padded_.pad(padded_[0], radius_, border_);
    if (simd::box_means().exponents(partials, samples_).adds_exactly(2 * radius_ + 4)) {
      sum_in_doubles(partials);
      simd::box_means().take_float_means(radius_, boxes_.data(), samples_, results);
    } else {
      for (int channel = 0; channel < channels_; ++channel)
        take_wide_means(partials, channel, results);
    }
    return buffer;
  }

 private:
  // Each box is the one before it, plus the sample that enters, less the one that leaves.
  void sum_in_doubles(const float* partials) {
    const int halo = radius_ * channels_;
    simd::box_means().subtract_floats(partials + channels_ + halo, partials - halo,
                                      samples_ - channels_, boxes_.data() + channels_);
    const std::ptrdiff_t step = channels_;
    for (int channel = 0; channel < channels_; ++channel) {
      double box = 0;
      for (int i = channel - halo; i <= channel + halo; i += channels_) box += partials[i];
      double* boxes = boxes_.data() + channel;
      boxes[0] = box;
      // The sums are exact in any order, so two are taken for each one that must wait.
      std::ptrdiff_t i = step;
      for (; i + step < samples_; i += 2 * step) {
        const double first = boxes[i];
        boxes[i] = box + first;
        boxes[i + step] = box += first + boxes[i + step];
      }
      if (i < samples_) boxes[i] += box;
    }
  }

  void take_wide_means(const float* partials, int channel, float* results) const {
    const int halo = radius_ * channels_;
    RunningSum<float> box{};
    for (int i = channel - halo; i < channel + halo; i += channels_) box.enter(partials[i]);
    for (int i = channel; i < samples_; i += channels_) {
      box.enter(partials[i + halo]);
      results[i] = BoxMean<float>{radius_}.result(box);
      box.leave(partials[i - halo]);
    }
  }

  int channels_;
  int samples_;
  int radius_;
  Border border_;
  FloatColumns columns_;
  RowRing padded_;
  std::vector<double> boxes_;
};

LazyOutcome mean(const StepContext& context) {
  const int radius = context.step.arguments.integer("radius");
  LazyImage result = box_mean(context.input, radius, Border::kReflect);
  for (int i = 1; i < context.step.arguments.integer("iterations"); ++i) {
    result = box_mean(stored(result), radius, Border::kReflect);
  }
  return {std::move(result)};
}

BandScratch mean_scratch(const Step& step) {
  return {step.arguments.integer("iterations") > 1 ? 2 * bytes_of(step) : 0,
          box_mean_bytes(step.shape, step.arguments.integer("radius"))};
}

}  // namespace

LazyImage box_mean(const LazyImage& input, int radius, Border border) {
  const Shape& shape = input.shape;
  if (shape.type == Type::kF32)
    return filtered<FloatMeanRows>(input, shape, radius + 1, radius, border);
  // Most processors can turn only 32-bit integers into doubles by the vector.
  const std::int64_t side = 2 * radius + 1;
  const bool is_small =
      (side * side << bits_per_sample(shape.type)) <= std::numeric_limits<std::int32_t>::max();
  return is_small
             ? filtered<IntegerMeanRows<std::int32_t>>(input, shape, radius + 1, radius, border)
             : filtered<IntegerMeanRows<std::uint64_t>>(input, shape, radius + 1, radius, border);
}

ThreadBytes box_mean_bytes(const Shape& image, int radius) {
  const double wide_sums = reference::box_mean_scratch_bytes(image);
  return ring_of(image, 2 * radius + 3) + ThreadBytes{wide_sums, wide_sums * image.height};
}

std::vector<StepEntry> steps_in_mean() {
  return {{"mean", mean, Reads::kRowsOnce, mean_scratch}};
}

}  // namespace cytomill::cpu
