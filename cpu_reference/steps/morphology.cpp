#include "pipeline/steps/morphology.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/base/cancellation.h"
#include "cpu_reference/kernels/rows.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

// `pick` is lesser or greater throughout.
template <class Sample, class Pick>
void combine(const Sample* a, const Sample* b, Sample* into, std::size_t count, const Pick& pick) {
  std::transform(a, a + count, b, into, pick);
}

// Van Herk's method, along a line of `length` items of `size` samples each. Cut the line into
// blocks as long as the window. A window then covers the end of one block and the start of the
// next, and running extremes give both.
template <class Sample, class Pick>
void slide(const Sample* line, Sample* result, int length, std::size_t pitch, std::size_t size,
           int radius, const Pick& pick) {
  radius = std::min(radius, length - 1);
  const int window = 2 * radius + 1;
  const auto item = [&](int index) { return line + replicate(index, length) * pitch; };
  std::vector<Sample> running(size);
  for (int first = 0; first < length; first += window) {
    cancellation_point(static_cast<std::int64_t>(size) * window);
    const int end = std::min(first + window, length);
    std::copy_n(item(first + radius), size, running.data());
    for (int i = first + window - 1; i >= first; --i) {
      combine(running.data(), item(i - radius), running.data(), size, pick);
      if (i < end) std::copy_n(running.data(), size, result + i * pitch);
    }
    std::copy_n(item(first + radius), size, running.data());
    for (int i = first + 1; i < end; ++i) {
      combine(running.data(), item(i + radius), running.data(), size, pick);
      combine(running.data(), result + i * pitch, result + i * pitch, size, pick);
    }
  }
}

template <class Sample, class Pick>
Image under_square(const Image& input, int radius, const Pick& pick) {
  const std::size_t channels = input.channels();
  Image along_rows(input.shape());
  for (int y = 0; y < input.height(); ++y) {
    slide(input.row<Sample>(y), along_rows.row<Sample>(y), input.width(), channels, channels,
          radius, pick);
  }
  Image result(input.shape());
  slide(along_rows.row<Sample>(0), result.row<Sample>(0), input.height(),
        input.shape().stride() / sizeof(Sample), input.width() * channels, radius, pick);
  return result;
}

// Each input row widens, a pixel at a time, to each of the shape's rows in turn, and joins the
// result's rows that far above and below it.
template <class Sample, class Pick>
Image under_shape(const Image& input, const std::vector<int>& half_widths, const Pick& pick) {
  const int radius = static_cast<int>(half_widths.size()) - 1;
  const int channels = input.channels();
  const std::size_t samples = static_cast<std::size_t>(input.width()) * channels;
  Image result = input.clone();
  for (int y = 0; y < input.height(); ++y) {
    const std::vector<Sample> padded = padded_row<Sample>(input, y, radius, Border::kReplicate);
    const Sample* row = &padded[radius * channels];
    std::vector<Sample> widened(row, row + samples);
    int half_width = 0;
    for (int distance = radius; distance >= 0; --distance) {
      cancellation_point(input.width());
      while (half_width < half_widths[distance]) {
        ++half_width;
        combine(widened.data(), row - half_width * channels, widened.data(), samples, pick);
        combine(widened.data(), row + half_width * channels, widened.data(), samples, pick);
      }
      for (const int target : {y - distance, y + distance}) {
        if (target < 0 || target >= input.height()) continue;
        auto* results = result.row<Sample>(target);
        combine(widened.data(), results, results, samples, pick);
      }
    }
  }
  return result;
}

template <class Sample>
Image one_pass(const Image& input, const Morphology& plan, Extreme extreme) {
  const auto with = [&](const auto& pick) {
    return plan.is_square ? under_square<Sample>(input, plan.radius, pick)
                          : under_shape<Sample>(input, plan.half_widths, pick);
  };
  if (extreme == Extreme::kLowest) return with([](Sample a, Sample b) { return lesser(a, b); });
  return with([](Sample a, Sample b) { return greater(a, b); });
}

Outcome morphology_filter(const StepContext& context) {
  return {apply_morphology(context.input(),
                           morphology(context.step.spec->name, context.step.arguments))};
}

Scratch morphology_scratch(const Step& step) {
  return {(step.shape.type == Type::kMask ? 4 : 2) * unpacked_bytes(step.shape)};
}

}  // namespace

Image apply_morphology(const Image& image, const Morphology& plan) {
  return through_samples(image, [&](const Image& input) {
    Image result = input.clone();
    for (const Extreme extreme : plan.passes) {
      result = with_sample_type(input.type(), [&]<class Sample>(Sample) {
        return one_pass<Sample>(result, plan, extreme);
      });
    }
    if (!plan.is_tophat) return result;
    const auto channels = static_cast<std::uint8_t>(input.channels());
    return map_pixels(input, {PointOp::Kind::kSubtract, input.type(), channels}, &result);
  });
}

std::vector<StepEntry> steps_in_morphology() {
  return {{"erode", morphology_filter, morphology_scratch},
          {"dilate", morphology_filter, morphology_scratch},
          {"open", morphology_filter, morphology_scratch},
          {"close", morphology_filter, morphology_scratch},
          {"tophat", morphology_filter, morphology_scratch}};
}

}  // namespace cytomill::reference
