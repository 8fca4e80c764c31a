#include "cpu/kernels/spectral_sums.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "cpu/runtime/scratch.h"

namespace cytomill::cpu {
namespace {

using simd::Bin;
using simd::kSignalsAtOnce;
using simd::kSpectraAtOnce;

// SpectralSums::kErrorShare holds up to this length.
constexpr int kLongestSegment = 512;

// What a segment's sample costs beside its multiply-adds: its two transforms, and the copies.
constexpr double kTransformWork = 90;

int radius_of(const Convolution& kernel) {
  return kernel.rows / 2 + SpectralSums::kFurtherRows;
}

int padded_weights(int kernel_rows) {
  return kernel_rows + 2 * SpectralSums::kFurtherRows;
}

// Without their signs, floats sort as their bits do, and the compiler vectorises a search of those.
template <class Sample>
double top_of(std::span<const Sample> samples) {
  if constexpr (std::is_floating_point_v<Sample>) {
    int top = 0;
    for (const float sample : samples) top = std::max(top, std::bit_cast<int>(std::abs(sample)));
    return std::bit_cast<float>(top);
  } else {
    Sample top = 0;
    for (const Sample sample : samples) top = std::max(top, sample);
    return top;
  }
}

}  // namespace

Segments Segments::cheapest(const Convolution& kernel, const Shape& shape) {
  Segments best{.work = std::numeric_limits<double>::infinity()};
  const int longest = std::min(kLongestSegment, shape.width + kernel.columns - 1);
  for (int length = static_cast<int>(std::bit_ceil(kernel.columns + 1U)); length <= longest;
       length *= 2) {
    const int results = length - kernel.columns + 1;
    Segments segments{length, results, divide_up(shape.width, results) * shape.channels};
    // A complex product is four multiply-adds, and serves two segments.
    const double image_work = (2.0 * padded_weights(kernel.rows) + kTransformWork) *
                              segments.groups() * kSignalsAtOnce *
                              round_up(shape.height, kSpectraAtOnce);
    segments.work = (image_work + kTransformWork * kernel.rows) * length;
    if (segments.work < best.work) best = segments;
  }
  return best;
}

SpectralSums::SpectralSums(const LazyImage& input, const Convolution& kernel,
                           const Segments& segments)
    : shape_(input.shape),
      segments_(segments),
      kernel_rows_(kernel.rows),
      halo_(kernel.columns / 2),
      input_(input, radius_of(kernel), halo_, Border::kReflect),
      progress_(shape_.height, radius_of(kernel)),
      roots_(segments.length / 2),
      weights_(segments.length * padded_weights(kernel.rows)),
      ring_(*input.workspace, segments.groups() * segments.length * progress_.rows_held()),
      tops_(progress_.rows_held()),
      bins_(*input.workspace, kSpectraAtOnce * segments.length),
      sums_(*input.workspace, kSpectraAtOnce * shape_.width * shape_.channels) {
  for (int k = 0; k < std::ssize(roots_); ++k)
    roots_[k] = std::polar(1.0, -2 * std::numbers::pi * k / segments.length);
  transform_kernel(kernel);
}

double SpectralSums::bytes(const Shape& shape, const Convolution& kernel,
                           const Segments& segments) {
  const int rows_held = WindowProgress(shape.height, radius_of(kernel)).rows_held();
  const double bins = 1.0 * segments.groups() * rows_held + kSpectraAtOnce;
  const double weights = padded_weights(kernel.rows) + 1;
  Shape padded = shape;
  padded.width += kernel.columns;
  return (bins * sizeof(Bin) + weights * sizeof(std::complex<double>)) * segments.length +
         1.0 * kSpectraAtOnce * sizeof(double) * shape.width * shape.channels +
         ring_of(padded, rows_held).each;
}

std::span<double> SpectralSums::row(int y) {
  if (y >= sums_end_) sum_rows_from(y);
  const std::size_t samples = sums_.size() / kSpectraAtOnce;
  return {&sums_[(y + kSpectraAtOnce - sums_end_) * samples], samples};
}

// Each row is mirrored, because the kernel lies on the image as it is written. The weights also
// take over the inverse transform's division.
void SpectralSums::transform_kernel(const Convolution& kernel) {
  constexpr int kRowsAtOnce = kSignalsAtOnce / 2;
  const int length = segments_.length;
  for (int first = 0; first < kernel.rows; first += kRowsAtOnce) {
    const int rows = std::min(kRowsAtOnce, kernel.rows - first);
    std::fill_n(bins_.data(), length, Bin{});
    for (int j = 0; j < rows; ++j) {
      for (int k = 0; k < kernel.columns; ++k)
        bins_[(length - k) % length][j] = kernel.weights[(first + j) * kernel.columns + k] / length;
    }
    simd::fourier().forward(roots_, bins_.data());
    for (int k = 0; k < length; ++k) {
      for (int j = 0; j < rows; ++j)
        weights_at(k)[first + j] = {bins_[k][j], bins_[k][j + kRowsAtOnce]};
    }
  }
}

void SpectralSums::transform_row(int y) {
  const int slot = y % progress_.rows_held();
  tops_[slot] = with_sample_type(shape_.type, [&]<class Sample>(Sample) {
    return top_of(
        std::span(reinterpret_cast<const Sample*>(input_[y]), shape_.width * shape_.channels));
  });
  for (int group = 0; group < segments_.groups(); ++group) {
    cancellation_point(std::int64_t{kSignalsAtOnce} * segments_.length);
    const auto starts = starts_in(group);
    with_sample_type(shape_.type, [&]<class Sample>(Sample) {
      const auto* samples = reinterpret_cast<const Sample*>(input_[y]) - halo_ * shape_.channels;
      for (int x = 0; x < segments_.length; ++x, samples += shape_.channels) {
        for (int i = 0; i < kSignalsAtOnce; ++i) bins_[x][i] = samples[starts[i]];
      }
    });
    simd::fourier().forward(roots_, bins_.data());
    for (int k = 0; k < segments_.length; ++k) ring_at(group, k)[slot] = bins_[k];
  }
}

void SpectralSums::sum_rows_from(int y) {
  input_.centre_on(y);
  progress_.centre_on(y, [&](int entering) { transform_row(entering); });
  std::vector<int> slots(kernel_rows_ + kFurtherRows);
  for (int j = 0; j < std::ssize(slots); ++j)
    slots[j] = reflect(y + j - kernel_rows_ / 2, shape_.height) % progress_.rows_held();
  sums_end_ = y + kSpectraAtOnce;
  top_sample_ = 0;
  for (const int slot : slots) top_sample_ = std::max(top_sample_, tops_[slot]);

  const simd::FourierKernels& kernels = simd::fourier();
  const int length = segments_.length;
  for (int group = 0; group < segments_.groups(); ++group) {
    cancellation_point(std::ssize(slots) * kSignalsAtOnce * length);
    for (int k = 0; k < length; ++k)
      kernels.sum_down(weights_at(k), ring_at(group, k), slots, length, &bins_[k]);
    const auto starts = starts_in(group);
    for (int r = 0; r < kSpectraAtOnce; ++r) {
      Bin* bins = &bins_[r * length];
      kernels.inverse(roots_, bins);
      double* sums = &sums_[r * (sums_.size() / kSpectraAtOnce)];
      for (int x = 0; x < segments_.results; ++x, sums += shape_.channels) {
        for (int i = 0; i < kSignalsAtOnce; ++i) sums[starts[i]] = bins[x][i];
      }
    }
  }
}

std::array<int, kSignalsAtOnce> SpectralSums::starts_in(int group) const {
  std::array<int, kSignalsAtOnce> starts{};
  for (int i = 0; i < kSignalsAtOnce; ++i) {
    const int segment = std::min(group * kSignalsAtOnce + i, segments_.count - 1);
    const int x =
        std::min(segment / shape_.channels * segments_.results, shape_.width - segments_.results);
    starts[i] = x * shape_.channels + segment % shape_.channels;
  }
  return starts;
}

Bin* SpectralSums::ring_at(int group, int frequency) const {
  return &ring_[(group * segments_.length + frequency) * progress_.rows_held()];
}

std::complex<double>* SpectralSums::weights_at(int frequency) {
  return &weights_[frequency * padded_weights(kernel_rows_) + kFurtherRows];
}

}  // namespace cytomill::cpu
