#include "pipeline/steps/filters.h"

#include <algorithm>
#include <vector>

#include "core/base/cancellation.h"
#include "core/math/exact_sum.h"
#include "cpu_reference/kernels/rows.h"
#include "cpu_reference/step_table.h"
#include "pipeline/steps/gaussian.h"

namespace cytomill::reference {
namespace {

// A separable filter with the reflected border, in the arithmetic of Smoothing.
template <class Sample, class Math = Smoothing<Sample>>
Image smooth(const Image& input, const std::vector<typename Math::Tap>& taps) {
  using Sum = typename Math::Sum;
  const int size = static_cast<int>(taps.size());
  const int radius = size / 2;
  const int channels = input.channels();
  const std::size_t samples = static_cast<std::size_t>(input.width()) * channels;
  std::vector<Sum> sums(samples);
  const auto add_term = [&](typename Math::Tap tap, const auto* row) {
    cancellation_point(std::ssize(sums));
    for (std::size_t i = 0; i < samples; ++i) sums[i] += Sum{tap} * row[i];
  };

  std::vector<typename Math::Partial> along_rows(samples * input.height());
  for (int y = 0; y < input.height(); ++y) {
    const std::vector<Sample> padded = padded_row<Sample>(input, y, radius, Border::kReflect);
    std::ranges::fill(sums, 0);
    for (int k = 0; k < size; ++k) add_term(taps[k], &padded[k * channels]);
    std::ranges::transform(sums, &along_rows[y * samples],
                           [](Sum sum) { return Math::partial(sum); });
  }

  Image result(input.shape());
  for (int y = 0; y < input.height(); ++y) {
    std::ranges::fill(sums, 0);
    for (int k = 0; k < size; ++k) {
      add_term(taps[k], &along_rows[reflect(y + k - radius, input.height()) * samples]);
    }
    std::ranges::transform(sums, result.row<Sample>(y), [](Sum sum) { return Math::result(sum); });
  }
  return result;
}

template <class Sample, class Partial = typename BoxMean<Sample>::Partial>
Image box_mean_of(const Image& input, int radius, Border border) {
  const BoxMean<Sample> math{radius};
  const int channels = input.channels();
  const int samples = input.width() * channels;
  const auto row_at = [&](int y) { return input.row<Sample>(fold(y, input.height(), border)); };
  std::vector<RunningSum<Sample>> columns(samples);
  for (int y = -radius; y < radius; ++y) {
    cancellation_point(samples);
    const Sample* entering = row_at(y);
    for (int i = 0; i < samples; ++i) columns[i].enter(entering[i]);
  }

  Image result(input.shape());
  std::vector<Partial> partials(samples);
  for (int y = 0; y < input.height(); ++y) {
    cancellation_point(samples);
    const Sample* entering = row_at(y + radius);
    const Sample* leaving = row_at(y - radius);
    for (int i = 0; i < samples; ++i) {
      columns[i].enter(entering[i]);
      partials[i] = math.partial(columns[i]);
      columns[i].leave(leaving[i]);
    }
    for (int channel = 0; channel < channels; ++channel) {
      const auto at = [&](int x) {
        return partials[fold(x, input.width(), border) * channels + channel];
      };
      RunningSum<Partial> box{};
      for (int x = -radius; x < radius; ++x) box.enter(at(x));
      for (int x = 0; x < input.width(); ++x) {
        box.enter(at(x + radius));
        result.row<Sample>(y)[x * channels + channel] = math.result(box);
        box.leave(at(x - radius));
      }
    }
  }
  return result;
}

template <class Sample>
Image median_of(const Image& input, int radius) {
  const int side = 2 * radius + 1;
  Image result(input.shape());
  std::vector<std::vector<Sample>> rows(side);
  std::vector<Sample> window(side * side);
  const auto middle = window.begin() + window.size() / 2;
  for (int y = 0; y < input.height(); ++y) {
    for (int j = 0; j < side; ++j) {
      rows[j] = padded_row<Sample>(input, y + j - radius, radius, Border::kReplicate);
    }
    for (int i = 0; i < input.width() * input.channels(); ++i) {
      for (int j = 0; j < side; ++j) {
        for (int k = 0; k < side; ++k) window[j * side + k] = rows[j][i + k * input.channels()];
      }
      std::ranges::nth_element(window, middle);
      result.row<Sample>(y)[i] = *middle;
    }
  }
  return result;
}

template <class Sample>
Image convolved(const Image& input, const Convolution& kernel, const Shape& shape) {
  Image result(shape);
  std::vector<double> sums(shape.width * shape.channels);
  for (int y = 0; y < shape.height; ++y) {
    std::ranges::fill(sums, 0);
    for (int j = 0; j < kernel.rows; ++j) {
      const std::vector<Sample> padded =
          padded_row<Sample>(input, y + j - kernel.rows / 2, kernel.columns / 2, Border::kReflect);
      const std::vector<double> row(padded.begin(), padded.end());
      for (int k = 0; k < kernel.columns; ++k) {
        cancellation_point(shape.width);
        const double weight = kernel.weights[j * kernel.columns + k];
        const double* shifted = &row[k * shape.channels];
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * shifted[i];
      }
    }
    with_sample_type(shape.type, [&]<class Result>(Result) {
      std::ranges::transform(sums, result.row<Result>(y),
                             [&](double sum) { return to_sample<Result>(sum / kernel.divisor); });
    });
  }
  return result;
}

Outcome gaussian(const StepContext& context) {
  return {with_sample_type(context.input().type(), [&]<class Sample>(Sample) {
    return smooth<Sample>(context.input(), gaussian_taps<Sample>(context.step.arguments));
  })};
}

Outcome mean(const StepContext& context) {
  const int radius = context.step.arguments.integer("radius");
  Image result = box_mean(context.input(), radius, Border::kReflect);
  for (int i = 1; i < context.step.arguments.integer("iterations"); ++i) {
    result = box_mean(result, radius, Border::kReflect);
  }
  return {std::move(result)};
}

Outcome median(const StepContext& context) {
  return {through_samples(context.input(), [&](const Image& input) {
    return with_sample_type(input.type(), [&]<class Sample>(Sample) {
      return median_of<Sample>(input, context.step.arguments.integer("radius"));
    });
  })};
}

Outcome sharpen(const StepContext& context) {
  return {apply_stencil(context.input(), sharpen_stencil(context.step.arguments))};
}

Outcome convolve(const StepContext& context) {
  return {with_sample_type(context.input().type(), [&]<class Sample>(Sample) {
    return convolved<Sample>(context.input(), convolution(context.step.arguments),
                             context.step.shape);
  })};
}

Scratch gaussian_scratch(const Step& step) {
  const Shape& input = step.input_shape();
  const Shape partials = input.with(input.type == Type::kU8 ? Type::kU16 : Type::kF32);
  return {static_cast<double>(partials.bytes())};
}

Scratch mean_scratch(const Step& step) {
  return {box_mean_scratch_bytes(step.input_shape()) +
          (step.arguments.integer("iterations") > 1 ? bytes_of(step) : 0)};
}

Scratch median_scratch(const Step& step) {
  return {step.shape.type == Type::kMask ? 2 * unpacked_bytes(step.shape) : 0};
}

}  // namespace

Image box_mean(const Image& input, int radius, Border border) {
  return with_sample_type(input.type(), [&]<class Sample>(Sample) {
    return box_mean_of<Sample>(input, radius, border);
  });
}

// Exact sums of floats are wide.
double box_mean_scratch_bytes(const Shape& image) {
  return image.type == Type::kF32 ? 96.0 * image.width * image.channels : 0;
}

std::vector<StepEntry> steps_in_filters() {
  return {{"gaussian", gaussian, gaussian_scratch},
          {"mean", mean, mean_scratch},
          {"median", median, median_scratch},
          {"sharpen", sharpen},
          {"convolve", convolve}};
}

}  // namespace cytomill::reference
