#pragma once

// The sums of a large convolution, to within a known error, by Fourier transforms along the rows.
//
// A row is cut into overlapping segments, which are transformed as the row enters a ring. Along a
// row, the convolution is then one product for each frequency, so only the kernel's rows are left
// to add up. That is the overlap-save method.

#include <array>
#include <complex>
#include <span>
#include <vector>

#include "cpu/runtime/row_ring.h"
#include "cpu/simd/fourier.h"
#include "pipeline/steps/filters.h"

namespace cytomill::cpu {

// How a row, with the kernel's halo at both ends, is cut up. Each channel has segments of its own.
struct Segments {
  // The segments that make the least work for that kernel. The work is infinite if none fit a row.
  static Segments cheapest(const Convolution& kernel, const Shape& shape);

  int length = 0;   // Pixels in one, which is a power of two.
  int results = 0;  // How many of those start a window that lies within it.
  int count = 0;    // In all channels.
  double work = 0;  // For the whole image, in multiply-adds of doubles.

  // Segments are transformed in groups.
  [[nodiscard]] int groups() const { return divide_up(count, simd::kSignalsAtOnce); }
};

// One thread's pass down an image. It may start at any row.
class SpectralSums {
 public:
  // No sum differs from the reference's by more than this share of the largest that there can be,
  // which is the top sample times the sum of the weights' magnitudes. In units of 2^-53, the
  // reference's own additions round by up to 65 * 65. Three transforms of nine passes, at about 7 a
  // pass, and the sum down the rows round by under 400 times a segment's Euclidean norm. That norm
  // is at most 32 top samples.
  static constexpr double kErrorShare = 0x1p-38;

  // Rows are summed several at a time, so this many more are read than the kernel covers.
  static constexpr int kFurtherRows = simd::kSpectraAtOnce - 1;

  SpectralSums(const LazyImage& input, const Convolution& kernel, const Segments& segments);

  // The most memory that one holds.
  static double bytes(const Shape& shape, const Convolution& kernel, const Segments& segments);

  // The sums of row y, which the caller may change.
  std::span<double> row(int y);

  // The largest magnitude among the samples from which the last row's sums were made.
  [[nodiscard]] double top_sample() const { return top_sample_; }

  // The input's rows, with their halos, under the window of the row that was last asked for.
  [[nodiscard]] const RowWindow& input() const { return input_; }

 private:
  void transform_kernel(const Convolution& kernel);
  void transform_row(int y);
  void sum_rows_from(int y);

  // The index of each segment's first sample in a row. The last segment fills up the last group.
  [[nodiscard]] std::array<int, simd::kSignalsAtOnce> starts_in(int group) const;
  // A frequency's bins, one for each row in the ring.
  [[nodiscard]] simd::Bin* ring_at(int group, int frequency) const;
  // A frequency's weights, one for each of the kernel's rows, with zeros on both sides.
  [[nodiscard]] std::complex<double>* weights_at(int frequency);

  Shape shape_;
  Segments segments_;
  int kernel_rows_;
  int halo_;
  RowWindow input_;
  WindowProgress progress_;
  std::vector<std::complex<double>> roots_;
  std::vector<std::complex<double>> weights_;
  Buffer<simd::Bin> ring_;
  std::vector<double> tops_;  // The largest magnitude in each of the ring's rows.
  Buffer<simd::Bin> bins_;    // Room to transform one group of each row that is being summed.
  Buffer<double> sums_;       // The rows that were last summed, which end at sums_end_.
  int sums_end_ = 0;
  double top_sample_ = 0;
};

}  // namespace cytomill::cpu
