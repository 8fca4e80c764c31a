#include <algorithm>
#include <cstdint>

#include "core/base/cancellation.h"
#include "cpu_reference/shared.h"

namespace cytomill::reference {
namespace {

constexpr int kBatch = 256;
using Batch = PointBatch<kBatch>;

// Reads `count` pixels from (x, y) on. A grey pixel's sample goes into all three places.
void read(const Image& image, int x, int y, int count, Batch::Pixels& pixels) {
  const auto read_samples = [&]<class Sample>(Sample) {
    const int step = image.channels() / 3;
    for (int i = 0; i < count; ++i) {
      const Sample* pixel = image.row<Sample>(y) + (x + i) * image.channels();
      for (int channel = 0; channel < 3; ++channel) {
        pixels[i].samples[channel] = static_cast<float>(pixel[channel * step]);
      }
    }
  };
  if (image.type() == Type::kMask) {
    for (int i = 0; i < count; ++i) {
      std::ranges::fill(pixels[i].samples, image.is_set(x + i, y) ? kSet : 0);
    }
  } else if (image.type() == Type::kLabels) {
    read_samples(std::uint32_t{});
  } else {
    with_sample_type(image.type(), read_samples);
  }
}

void write(const Batch::Pixels& pixels, int x, int y, int count, Image& image) {
  if (image.type() == Type::kMask) {
    for (int i = 0; i < count; ++i) {
      if (pixels[i].samples[0] != 0) image.set(x + i, y);
    }
    return;
  }
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    const int channels = image.channels();
    Sample* samples = image.row<Sample>(y) + x * channels;
    for (int channel = 0; channel < channels; ++channel) {
      for (int i = 0; i < count; ++i) {
        samples[i * channels + channel] = static_cast<Sample>(pixels[i].samples[channel]);
      }
    }
  });
}

}  // namespace

Image map_pixels(const Image& input, const PointOp& op, const Image* other) {
  Image result = Image::zeros({op.type, input.width(), input.height(), op.channels});
  Batch::Pixels others = {};
  for (int y = 0; y < input.height(); ++y) {
    cancellation_point(input.width());
    for (int x = 0; x < input.width(); x += kBatch) {
      const int count = std::min(kBatch, input.width() - x);
      Batch::Pixels pixels = {};
      read(input, x, y, count, pixels);
      if (other != nullptr) read(*other, x, y, count, others);
      Batch::apply(op, op.constants, pixels, others);
      write(pixels, x, y, count, result);
    }
  }
  return result;
}

Image convert(const Image& from, Type to) {
  return map_pixels(from, {.kind = PointOp::Kind::kChannel, .type = to});
}

Image through_samples(const Image& input, const std::function<Image(const Image&)>& filter) {
  if (input.type() != Type::kMask) return filter(input);
  return convert(filter(convert(input, Type::kU8)), Type::kMask);
}

}  // namespace cytomill::reference
