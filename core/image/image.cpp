#include "core/image/image.h"

#include <cstring>

namespace cytomill {
namespace {

constexpr std::size_t kAlignment = 64;

}  // namespace

Image::Image(const Shape& shape, std::pmr::memory_resource* memory)
    : shape_(shape),
      stride_(shape.stride()),
      bytes_(static_cast<std::byte*>(memory->allocate(shape.bytes(), kAlignment)),
             Release{memory, shape.bytes()}) {}

Image Image::zeros(const Shape& shape, std::pmr::memory_resource* memory) {
  Image image(shape, memory);
  for (int y = 0; y < shape.height; ++y) {
    cancellation_point(shape.width);
    std::memset(image.row<char>(y), 0, shape.stride());
  }
  return image;
}

Image Image::clone() const {
  Image copy(shape_);
  std::memcpy(copy.data(), data(), shape_.bytes());
  return copy;
}

void Image::Release::operator()(std::byte* bytes) const {
  memory->deallocate(bytes, size, kAlignment);
}

}  // namespace cytomill
