#include "pipeline/steps/filters.h"

#include <algorithm>
#include <vector>

#include "core/pixel_math.h"
#include "cpu_reference/steps.h"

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
    for (std::size_t i = 0; i < samples; ++i) sums[i] += Sum{tap} * row[i];
  };

  std::vector<typename Math::Partial> along_rows(samples * input.height());
  std::vector<Sample> padded;
  for (int y = 0; y < input.height(); ++y) {
    padded.clear();
    for (int x = -radius; x < input.width() + radius; ++x) {
      const Sample* pixel = input.row<Sample>(y) + reflect(x, input.width()) * channels;
      for (int channel = 0; channel < channels; ++channel) padded.push_back(pixel[channel]);
    }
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

}  // namespace

Outcome gaussian(const Call& call) {
  return {with_sample_type(call.input().type(), [&]<class Sample>(Sample) {
    return smooth<Sample>(call.input(), gaussian_taps<Sample>(call.step.arguments));
  })};
}

}  // namespace cytomill::reference
