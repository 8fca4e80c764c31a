#include "codec/raw.h"

#include <libdeflate.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

#include "codec/deflate/decompressor.h"
#include "codec/deflate/labels.h"
#include "codec/deflate/masks.h"
#include "core/base/refuse.h"

namespace cytomill {
namespace {

static_assert(std::endian::native == std::endian::little);

// Files keep a mask's leftmost pixel in a byte's highest bit, and Image in its lowest.
void copy_mirroring_bits(const char* from, std::size_t count, char* to) {
  for (std::size_t i = 0; i < count; ++i) {
    auto bits = static_cast<std::uint8_t>(from[i]);
    bits = static_cast<std::uint8_t>(bits << 4 | bits >> 4);
    bits = static_cast<std::uint8_t>((bits & 0x33) << 2 | (bits & 0xCC) >> 2);
    to[i] = static_cast<char>((bits & 0x55) << 1 | (bits & 0xAA) >> 1);
  }
}

bool is_raw_already(const Shape& shape) {
  return shape.type != Type::kMask && shape.stride() == shape.row_bytes();
}

Image decode_mask(std::string_view bytes, const Shape& shape, std::pmr::memory_resource* memory) {
  Image mask = Image::zeros(shape, memory);
  const std::size_t row_bytes = shape.row_bytes();
  const int spare_bits = static_cast<int>(row_bytes * 8) - shape.width;
  for (int y = 0; y < shape.height; ++y) {
    copy_mirroring_bits(bytes.data() + y * row_bytes, row_bytes, mask.row<char>(y));
    mask.row<std::uint8_t>(y)[row_bytes - 1] &= 0xFF >> spare_bits;
  }
  return mask;
}

}  // namespace

std::size_t raw_size(const Shape& shape) {
  return shape.row_bytes() * shape.height;
}

void copy_raw_row(const Image& image, int y, char* destination) {
  if (image.type() == Type::kMask) {
    copy_mirroring_bits(image.row<char>(y), image.shape().row_bytes(), destination);
  } else {
    std::memcpy(destination, image.row<char>(y), image.shape().row_bytes());
  }
}

Image decode_raw(std::string_view bytes, const Shape& shape, std::pmr::memory_resource* memory) {
  if (shape.type == Type::kMask) return decode_mask(bytes, shape, memory);
  Image image(shape, memory);
  const std::size_t row_bytes = shape.row_bytes();
  for (int y = 0; y < shape.height; ++y) {
    std::memcpy(image.row<char>(y), bytes.data() + y * row_bytes, row_bytes);
  }
  return image;
}

std::string encode_raw(const Image& image) {
  std::string bytes(raw_size(image.shape()), '\0');
  const std::size_t row_bytes = image.shape().row_bytes();
  for (int y = 0; y < image.height(); ++y) copy_raw_row(image, y, bytes.data() + y * row_bytes);
  return bytes;
}

std::string deflate_raw(const Image& image) {
  const std::string copy = is_raw_already(image.shape()) ? "" : encode_raw(image);
  const std::string_view raw =
      copy.empty() ? std::string_view(image.row<char>(0), image.shape().bytes()) : copy;
  if (image.type() == Type::kMask) return deflate_mask(raw);
  if (image.type() == Type::kLabels) return deflate_labels(raw);
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const std::size_t room = libdeflate_zlib_compress_bound(compressor.get(), raw.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(room);
  return {packed.get(),
          libdeflate_zlib_compress(compressor.get(), raw.data(), raw.size(), packed.get(), room)};
}

Image inflate_raw(std::string_view bytes, const Shape& shape) {
  const Decompressor decompressor = make_decompressor();
  const auto inflate = [&](char* raw) {
    if (libdeflate_zlib_decompress(decompressor.get(), bytes.data(), bytes.size(), raw,
                                   raw_size(shape), nullptr) != LIBDEFLATE_SUCCESS) {
      refuse("the compressed pixels are not those of {}", to_string(shape));
    }
  };
  if (is_raw_already(shape)) {
    Image image(shape);
    inflate(image.row<char>(0));
    return image;
  }
  const auto raw = std::make_unique_for_overwrite<char[]>(raw_size(shape));
  inflate(raw.get());
  return decode_raw({raw.get(), raw_size(shape)}, shape, std::pmr::new_delete_resource());
}

}  // namespace cytomill
