#include <cstdint>

#include "cpu_reference/steps.h"

namespace cytomill::reference {
namespace {

Image unpack(const Image& mask) {
  Image image(mask.shape().plane(Type::kU8));
  for (int y = 0; y < mask.height(); ++y) {
    for (int x = 0; x < mask.width(); ++x)
      image.row<std::uint8_t>(y)[x] = mask.is_set(x, y) ? 255 : 0;
  }
  return image;
}

template <class Sample>
Image pack(const Image& image) {
  Image mask = Image::zeros(image.shape().plane(Type::kMask));
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      if (image.row<Sample>(y)[x] != 0) mask.set(x, y);
    }
  }
  return mask;
}

}  // namespace

Image convert(const Image& from, Type to) {
  if (to == Type::kU8) return unpack(from);
  if (from.type() == Type::kLabels) return pack<std::uint32_t>(from);
  return with_sample_type(from.type(), [&]<class Sample>(Sample) { return pack<Sample>(from); });
}

}  // namespace cytomill::reference
