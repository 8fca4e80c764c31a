#include "codec/preview.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/math/pixel.h"

namespace cytomill {
namespace {

Image coloured(const Image& labels) {
  constexpr std::uint32_t kScrambler = 2654435761;
  constexpr std::uint32_t kLeastBrightness = 0x40;
  Image picture = Image::zeros({Type::kU8, labels.width(), labels.height(), 3});
  for_each_point(labels.shape(), [&](Point p) {
    const Label label = labels.labels()[p];
    for (int i = 0; i < 3 && label != 0; ++i) {
      picture.row<std::uint8_t>(p.y)[3 * p.x + i] =
          label * kScrambler >> (8 + 8 * i) | kLeastBrightness;
    }
  });
  return picture;
}

template <class Sample>
Image stretched(const Image& image) {
  const auto row = [&](int y) {
    return std::span(image.row<Sample>(y), image.width() * image.channels());
  };
  double lowest = row(0).front();
  double highest = lowest;
  for (int y = 0; y < image.height(); ++y) {
    lowest = std::min<double>(lowest, std::ranges::min(row(y)));
    highest = std::max<double>(highest, std::ranges::max(row(y)));
  }
  const double gain = highest > lowest ? 255 / (highest - lowest) : 0;
  Image picture(image.shape().with(Type::kU8));
  for (int y = 0; y < image.height(); ++y) {
    std::ranges::transform(row(y), picture.row<std::uint8_t>(y), [&](Sample sample) {
      return to_sample<std::uint8_t>((sample - lowest) * gain);
    });
  }
  return picture;
}

}  // namespace

Image preview(const Image& image) {
  if (image.type() == Type::kU8) return image.clone();
  if (image.type() == Type::kLabels) return coloured(image);
  return image.type() == Type::kU16 ? stretched<std::uint16_t>(image) : stretched<float>(image);
}

}  // namespace cytomill
