// convolve, over a ring of rows that are turned into doubles or floats as they enter it.

#include <cmath>
#include <utility>
#include <vector>

#include "cpu/runtime/row_ring.h"
#include "cpu/runtime/step_table.h"
#include "cpu/simd/windows.h"

namespace cytomill::cpu {
namespace {

int padded_samples(const Shape& shape, const Convolution& kernel) {
  return (shape.width + kernel.columns - 1) * shape.channels;
}

// Whether every sum is a whole number that a float holds exactly. Floats then give what doubles do,
// with twice as many in a vector.
bool sums_fit_floats(const Convolution& kernel, Type type) {
  if (type == Type::kF32) return false;
  double most = 0;
  for (const double weight : kernel.weights) {
    if (weight != std::trunc(weight)) return false;
    most += std::abs(weight) * (type == Type::kU8 ? 255 : 65535);
  }
  return most <= 1 << 24;
}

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

LazyOutcome convolve(const StepContext& context) {
  const Convolution kernel = convolution(context.step.arguments);
  const auto with = [&]<class Sum>(const simd::ConvolveKernels<Sum>& kernels) {
    return filtered<ConvolvedRows<Sum>>(context.input, context.step.shape, kernel.rows / 2, kernel,
                                        context.step.shape.type, kernels);
  };
  return {sums_fit_floats(kernel, context.input.shape.type) ? with(simd::windows().in_floats)
                                                            : with(simd::windows().in_doubles)};
}

BandScratch convolve_scratch(const Step& step) {
  const Convolution kernel = convolution(step.arguments);
  const Shape as_floats = {Type::kF32, 2 * padded_samples(step.shape, kernel), step.shape.height};
  const auto weights = static_cast<double>(sizeof(double) * kernel.weights.size());
  return {3 * weights, ring_of(as_floats, kernel.rows) +
                           ThreadBytes{2 * weights, 2 * weights * step.shape.height}};
}

}  // namespace

std::vector<StepEntry> steps_in_convolve() {
  return {{"convolve", convolve, Reads::kRowsOnce, convolve_scratch}};
}

}  // namespace cytomill::cpu
