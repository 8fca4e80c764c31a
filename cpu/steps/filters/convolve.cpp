// convolve. A small kernel's weights are added up directly, and a large one's by Fourier
// transforms.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "core/math/portable.h"
#include "cpu/kernels/spectral_sums.h"
#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/windows.h"

namespace cytomill::cpu {
namespace {

int padded_samples(const Shape& shape, const Convolution& kernel) {
  return (shape.width + kernel.columns - 1) * shape.channels;
}

double sum_of_magnitudes(const Convolution& kernel) {
  double total = 0;
  for (const double weight : kernel.weights) total += std::abs(weight);
  return total;
}

// The largest magnitude that a sum of u8 or u16 samples can have.
double largest_sum(const Convolution& kernel, Type type) {
  return sum_of_magnitudes(kernel) * (type == Type::kU8 ? 255 : 65535);
}

bool are_multiples(const Convolution& kernel, double unit) {
  return std::ranges::all_of(
      kernel.weights, [unit](double weight) { return weight / unit == std::trunc(weight / unit); });
}

// Whether every sum is a whole number that a float holds exactly. Floats then give what doubles do,
// with twice as many in a vector.
bool sums_fit_floats(const Convolution& kernel, Type type) {
  return type != Type::kF32 && are_multiples(kernel, 1) && largest_sum(kernel, type) <= 1 << 24;
}

// Sums each window directly, from a ring of rows that are turned into Sums as they enter it.
template <class Sum>
class ConvolvedRows final : public RowStream {
 public:
  ConvolvedRows(const LazyImage& input, Convolution kernel, Type result_type,
                const simd::ConvolveKernels<Sum>& kernels)
      : kernels_(kernels),
        input_(input.open()),
        shape_(input.shape),
        result_type_(result_type),
        kernel_(std::move(kernel)),
        weights_(kernel_.weights.begin(), kernel_.weights.end()),
        progress_(shape_.height, kernel_.rows / 2),
        padded_(*input.workspace, shape_, 1, kernel_.columns / 2),
        pitch_(padded_samples(shape_, kernel_)),
        ring_(*input.workspace, pitch_ * progress_.rows_held()),
        rows_(kernel_.rows),
        sums_(shape_.width * shape_.channels) {}

  const void* row(int y, void* buffer) override {
    const int halo = kernel_.columns / 2;
    progress_.centre_on(y, [&](int entering) {
      input_->write_row(entering, padded_[0], shape_);
      padded_.pad(padded_[0], halo, Border::kReflect);
      kernels_.widen(shape_.type, padded_[0] - halo * pixel_bytes(shape_), static_cast<int>(pitch_),
                     widened(entering));
    });
    for (int j = 0; j < kernel_.rows; ++j)
      rows_[j] = widened(reflect(y + j - kernel_.rows / 2, shape_.height));
    const auto count = static_cast<int>(sums_.size());
    kernels_.convolve(weights_, rows_, shape_.channels, count, sums_.data());
    kernels_.divide(sums_.data(), kernel_.divisor, count, result_type_, buffer);
    return buffer;
  }

 private:
  [[nodiscard]] Sum* widened(int y) const { return &ring_[y % progress_.rows_held() * pitch_]; }

  simd::ConvolveKernels<Sum> kernels_;
  std::unique_ptr<RowStream> input_;
  Shape shape_;
  Type result_type_;
  Convolution kernel_;
  std::vector<Sum> weights_;
  WindowProgress progress_;
  RowRing padded_;
  std::size_t pitch_;
  Buffer<Sum> ring_;
  std::vector<const Sum*> rows_;
  std::vector<Sum> sums_;
};

struct SpectralPlan {
  Segments segments;
  // A power of two that divides every true sum, and is over twice the transforms' error.
  std::optional<double> unit;
};

std::optional<double> unit_of_sums(const Convolution& kernel, Type type) {
  if (type == Type::kF32) return {};
  int exponent = 0;
  std::frexp(2 * SpectralSums::kErrorShare * largest_sum(kernel, type), &exponent);
  const double unit = std::ldexp(1.0, exponent);
  return are_multiples(kernel, unit) ? std::optional(unit) : std::nullopt;
}

// Nothing if direct sums are likely to be as fast.
std::optional<SpectralPlan> spectral_plan(const Step& step, const Convolution& kernel) {
  const Shape& input = step.input_shape();
  const SpectralPlan plan{Segments::cheapest(kernel, input), unit_of_sums(kernel, input.type)};
  const double direct_work = (sums_fit_floats(kernel, input.type) ? 0.5 : 1.0) *
                             std::ssize(kernel.weights) * input.pixels() * input.channels;
  // Small f32 results stay in doubt, and then the transforms are wasted. Most results are small if
  // the weights cancel, and with any others they may be.
  const bool has_doubts = !plan.unit && step.shape.type == Type::kF32;
  const double total = std::reduce(kernel.weights.begin(), kernel.weights.end());
  if (has_doubts && std::abs(total) < sum_of_magnitudes(kernel) / 4) return {};
  const double least_gain = has_doubts ? 4 : 1;
  return least_gain * plan.segments.work < direct_work ? std::optional(plan) : std::nullopt;
}

// Turns the transforms' nearly right sums into exactly the results that direct sums give.
class SpectralRows final : public RowStream {
 public:
  SpectralRows(const LazyImage& input, Convolution kernel, const Shape& result,
               const SpectralPlan& plan)
      : shape_(input.shape),
        result_(result),
        kernel_(std::move(kernel)),
        unit_(plan.unit),
        error_per_level_(SpectralSums::kErrorShare * sum_of_magnitudes(kernel_)),
        sums_(input, kernel_, plan.segments),
        highest_(result.row_bytes()),
        window_(kernel_.rows * window_pitch()) {}

  const void* row(int y, void* buffer) override {
    const std::span<double> sums = sums_.row(y);
    if (unit_) {
      // Adding and taking away a large number rounds to a multiple of the unit.
      const double large = kNoFraction * *unit_;
      for (double& sum : sums) sum = (sum + large) - large;
      divide(sums, buffer);
      return buffer;
    }
    // A result is certain if both ends of its sum's range give it.
    const double error = error_per_level_ * sums_.top_sample();
    for (double& sum : sums) sum += error;
    divide(sums, highest_.data());
    for (double& sum : sums) sum -= 2 * error;
    divide(sums, buffer);
    const std::size_t sample_bytes = bits_per_sample(result_.type) / 8;
    for (std::size_t first = 0; first < sums.size(); first += kBlock) {
      const std::span<double> block = sums.subspan(first, std::min(kBlock, sums.size() - first));
      std::byte* results = static_cast<std::byte*>(buffer) + first * sample_bytes;
      if (std::memcmp(results, &highest_[first * sample_bytes], block.size() * sample_bytes) == 0)
        continue;
      sum_directly(y, first, block);
      divide(block, results);
    }
    return buffer;
  }

  // This many samples are summed directly for one that is in doubt, because that takes no longer.
  static constexpr std::size_t kBlock = 64;

 private:
  [[nodiscard]] int overlap() const { return (kernel_.columns - 1) * shape_.channels; }
  [[nodiscard]] std::size_t window_pitch() const { return kBlock + overlap(); }

  void divide(std::span<const double> sums, void* results) const {
    kernels_.divide(sums.data(), kernel_.divisor, std::ssize(sums), result_.type, results);
  }

  void sum_directly(int y, std::ptrdiff_t first, std::span<double> sums) {
    const std::ptrdiff_t left = (first - overlap() / 2) * (bits_per_sample(shape_.type) / 8);
    std::vector<const double*> rows(kernel_.rows);
    for (int j = 0; j < kernel_.rows; ++j) {
      double* row = &window_[j * window_pitch()];
      kernels_.widen(shape_.type, sums_.input()[y + j - kernel_.rows / 2] + left,
                     std::ssize(sums) + overlap(), row);
      rows[j] = row;
    }
    kernels_.convolve(kernel_.weights, rows, shape_.channels, std::ssize(sums), sums.data());
  }

  simd::ConvolveKernels<double> kernels_ = simd::windows().in_doubles;
  Shape shape_;
  Shape result_;
  Convolution kernel_;
  std::optional<double> unit_;
  double error_per_level_;  // The most that a sum is off by, if no sample is above 1.
  SpectralSums sums_;
  std::vector<std::byte> highest_;  // The results of the highest sums that a row may have.
  std::vector<double> window_;
};

LazyOutcome convolve(const StepContext& context) {
  const Convolution kernel = convolution(context.step.arguments);
  if (const auto plan = spectral_plan(context.step, kernel)) {
    return {filtered<SpectralRows>(context.input, context.step.shape, kernel.rows / 2, kernel,
                                   context.step.shape, *plan)};
  }
  const auto with = [&]<class Sum>(const simd::ConvolveKernels<Sum>& kernels) {
    return filtered<ConvolvedRows<Sum>>(context.input, context.step.shape, kernel.rows / 2, kernel,
                                        context.step.shape.type, kernels);
  };
  return {sums_fit_floats(kernel, context.input.shape.type) ? with(simd::windows().in_floats)
                                                            : with(simd::windows().in_doubles)};
}

BandScratch convolve_scratch(const Step& step) {
  const Convolution kernel = convolution(step.arguments);
  const auto weights = static_cast<double>(sizeof(double) * kernel.weights.size());
  if (const auto plan = spectral_plan(step, kernel)) {
    const double window =
        step.shape.channels * weights + 1.0 * sizeof(double) * SpectralRows::kBlock * kernel.rows;
    const double each =
        weights + window + SpectralSums::bytes(step.input_shape(), kernel, plan->segments);
    // A band is at least as tall as its two halos.
    return {3 * weights, {each, each * divide_up(step.shape.height, std::max(kernel.rows - 1, 1))}};
  }
  const Shape as_floats = {Type::kF32, 2 * padded_samples(step.shape, kernel), step.shape.height};
  return {3 * weights, ring_of(as_floats, kernel.rows) +
                           ThreadBytes{2 * weights, 2 * weights * step.shape.height}};
}

}  // namespace

std::vector<StepEntry> steps_in_convolve() {
  return {{"convolve", convolve, Reads::kRowsOnce, convolve_scratch}};
}

}  // namespace cytomill::cpu
