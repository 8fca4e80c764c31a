// convolve, over a ring of rows that are turned into doubles as they enter it.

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

class ConvolvedRows final : public RowStream {
 public:
  ConvolvedRows(const LazyImage& input, Convolution kernel, Type result_type)
      : input_(input.open()),
        shape_(input.shape),
        result_type_(result_type),
        kernel_(std::move(kernel)),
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
      simd::windows().to_doubles(shape_.type, padded_[0] - halo * pixel_bytes(shape_),
                                 static_cast<int>(pitch_), doubles(entering));
    });
    for (int j = 0; j < kernel_.rows; ++j)
      rows_[j] = doubles(reflect(y + j - kernel_.rows / 2, shape_.height));
    const auto count = static_cast<int>(sums_.size());
    simd::windows().convolve(kernel_, rows_.data(), shape_.channels, count, sums_.data());
    simd::windows().divide(sums_.data(), kernel_.divisor, count, result_type_, buffer);
    return buffer;
  }

 private:
  [[nodiscard]] double* doubles(int y) const { return &ring_[y % progress_.rows_held() * pitch_]; }

  std::unique_ptr<RowStream> input_;
  Shape shape_;
  Type result_type_;
  Convolution kernel_;
  WindowProgress progress_;
  RowRing padded_;
  std::size_t pitch_;
  Buffer<double> ring_;
  std::vector<const double*> rows_;
  std::vector<double> sums_;
};

LazyOutcome convolve(const StepContext& context) {
  const Convolution kernel = convolution(context.step.arguments);
  return {filtered<ConvolvedRows>(context.input, context.step.shape, kernel.rows / 2, kernel,
                                  context.step.shape.type)};
}

BandScratch convolve_scratch(const Step& step) {
  const Convolution kernel = convolution(step.arguments);
  const Shape as_floats = {Type::kF32, 2 * padded_samples(step.shape, kernel), step.shape.height};
  const auto weights = static_cast<double>(sizeof(double) * kernel.weights.size());
  return {3 * weights,
          ring_of(as_floats, kernel.rows) + ThreadBytes{weights, weights * step.shape.height}};
}

}  // namespace

std::vector<StepEntry> steps_in_convolve() {
  return {{"convolve", convolve, Reads::kRowsOnce, convolve_scratch}};
}

}  // namespace cytomill::cpu
