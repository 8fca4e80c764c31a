#include "codec/raw.h"

#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include "codec/label_deflate.h"
#include "codec/mask_deflate.h"
#include "core/components.h"
#include "core/pixel_math.h"
#include "core/refuse.h"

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

Image unchecked_pixels(std::string_view bytes, const Shape& shape,
                       std::pmr::memory_resource* memory) {
  if (shape.type == Type::kMask) return decode_mask(bytes, shape, memory);
  Image image(shape, memory);
  const std::size_t row_bytes = shape.row_bytes();
  for (int y = 0; y < shape.height; ++y) {
    std::memcpy(image.row<char>(y), bytes.data() + y * row_bytes, row_bytes);
  }
  return image;
}

// Steps size their tables by the highest label, and expect every object to have a pixel.
void check_labels(const Image& labels) {
  const Label highest = highest_label(labels);
  std::vector<bool> is_used(std::min<std::int64_t>(highest, labels.shape().pixels()) + 1);
  const LabelView pixels = labels.labels();
  for_each_point(labels.shape(), [&](Point p) {
    if (pixels[p] < is_used.size()) is_used[pixels[p]] = true;
  });
  const auto gap = std::find(is_used.begin() + 1, is_used.end(), false);
  if (gap == is_used.end()) return;
  refuse("labels must run from 1 to N with no gaps, but there is a {} and no {}", highest,
         gap - is_used.begin());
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

void settle_floats(Image& image, Point corner) {
  for (int y = 0; y < image.height(); ++y) {
    auto* row = image.row<float>(y);
    for (int i = 0; i < image.width() * image.channels(); ++i) {
      if (!std::isfinite(row[i])) {
        refuse("the pixel at ({}, {}) is {}; f32 pixels must be finite",
               corner.x + i / image.channels(), corner.y + y,
               std::isnan(row[i]) ? "NaN" : "infinite");
      }
      row[i] = settle(row[i]);
    }
  }
}

Image decode_raw(std::string_view bytes, const Shape& shape, std::pmr::memory_resource* memory) {
  Image image = unchecked_pixels(bytes, shape, memory);
  if (shape.type == Type::kF32) settle_floats(image);
  if (shape.type == Type::kLabels) check_labels(image);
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
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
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
  return unchecked_pixels({raw.get(), raw_size(shape)}, shape, std::pmr::new_delete_resource());
}

}  // namespace cytomill
