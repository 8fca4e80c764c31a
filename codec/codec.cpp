#include "codec/codec.h"

#include <cstring>
#include <utility>

#include "codec/bmp.h"
#include "codec/foreign_samples.h"
#include "codec/jpeg/jpeg.h"
#include "codec/png/png.h"
#include "codec/raw.h"
#include "codec/signature.h"
#include "codec/tiff/tiff.h"
#include "core/base/refuse.h"
#include "core/image/orientation.h"

namespace cytomill {
namespace {

Source inspect_header(std::string_view bytes, int page) {
  if (bytes.empty()) refuse("the file is empty");
  const FileKind kind = image_file_kind(bytes);
  if (kind.name == "JPEG") return inspect_jpeg(bytes);
  if (kind.name == "PNG") return inspect_png(bytes);
  if (kind.name == "TIFF") return inspect_tiff(bytes, page);
  if (kind.name == "BMP") return inspect_bmp(bytes);
  if (kind.name.empty()) {
    refuse("the file is not an image, or not one that can be read: use JPEG, PNG, TIFF or BMP");
  }
  refuse("{} files cannot be read; convert the file to {}", kind.name, kind.substitute);
}

// Where labels are asked for, it gives the objects' numbers in whatever type holds them.
Image decode_samples(const Source& source, std::pmr::memory_resource* memory) {
  const bool as_labels = source.options.as_labels;
  switch (source.format) {
    case Format::kJpeg: return decode_jpeg(source.bytes, memory);
    case Format::kPng: return decode_png(source.bytes, as_labels, memory);
    case Format::kTiff: return decode_tiff(source.bytes, source.page, source.options, memory);
    case Format::kBmp: return decode_bmp(source.bytes, as_labels, memory);
    case Format::kRaw: break;
  }
  Image image = decode_raw(source.bytes, source.shape.with(source.raw_type), memory);
  if (image.type() == Type::kF32) canonicalize_floats(image, source.options);
  return image;
}

Image decode_as_stored(const Source& source, std::pmr::memory_resource* memory) {
  const bool comes_as_labels = source.format == Format::kTiff ||
                               (source.format == Format::kRaw && source.raw_type == Type::kLabels);
  if (!source.options.as_labels || comes_as_labels) return decode_samples(source, memory);
  return to_labels(decode_samples(source, std::pmr::new_delete_resource()), source.options, memory);
}

}  // namespace

void warn_of_other_pages(Source& source) {
  if (source.pages == 1) return;
  source.warnings.push_back(fmt::format(
      "the file has {} pages, and only page 0 was read; pick one with --page", source.pages));
}

Source inspect_file(std::string_view bytes, std::int64_t max_pixels, std::optional<int> page) {
  Source source = inspect_header(bytes, page.value_or(0));
  check_page(page.value_or(0), source.pages);
  if (!page) warn_of_other_pages(source);
  if (swaps_axes(source.orientation)) std::swap(source.shape.width, source.shape.height);
  check_size(source.shape, max_pixels);
  return source;
}

Source inspect_raw(std::string_view bytes, const Shape& shape, std::int64_t max_pixels) {
  if (shape.width < 1 || shape.height < 1) {
    refuse("raw pixels need a width and a height of 1 or more, not {}x{}", shape.width,
           shape.height);
  }
  check_size(shape, max_pixels);
  const bool may_be_colour = shape.type != Type::kMask && shape.type != Type::kLabels;
  if (shape.channels != 1 && (shape.channels != 3 || !may_be_colour)) {
    refuse("raw {} pixels have {}, not {}", type_name(shape.type),
           may_be_colour ? "1 or 3 channels" : "1 channel", shape.channels);
  }
  if (bytes.size() != raw_size(shape)) {
    refuse("raw pixels of {} take {} bytes, but {} were sent", to_string(shape), raw_size(shape),
           bytes.size());
  }
  return {.format = Format::kRaw,
          .shape = shape,
          .bytes = bytes,
          .can_be_labels = shape.channels == 1 && shape.type != Type::kMask,
          .raw_type = shape.type};
}

Image decode(const Source& source, std::pmr::memory_resource* memory) {
  if (source.orientation == 1) return decode_as_stored(source, memory);
  const Image stored = decode_as_stored(source, std::pmr::new_delete_resource());
  Image shown(source.shape, memory);
  const std::size_t pixel_bytes = source.shape.row_bytes() / source.shape.width;
  for (int y = 0; y < shown.height(); ++y) {
    for (int x = 0; x < shown.width(); ++x) {
      const Point from =
          stored_position({x, y}, source.orientation, stored.width(), stored.height());
      std::memcpy(shown.row<char>(y) + x * pixel_bytes,
                  stored.row<char>(from.y) + from.x * pixel_bytes, pixel_bytes);
    }
  }
  return shown;
}

std::string_view decoder_name(Format format) {
  switch (format) {
    case Format::kJpeg: return "libjpeg-turbo";
    case Format::kPng: return "libpng";
    case Format::kTiff: return "libtiff";
    case Format::kBmp: return "bmp";
    case Format::kRaw: break;
  }
  return "raw";
}

Format default_format(Type type) {
  return type == Type::kF32 || type == Type::kLabels ? Format::kTiff : Format::kPng;
}

void check_encodable(const Shape& shape, Format format) {
  if (format == Format::kPng && default_format(shape.type) != Format::kPng) {
    refuse("PNG cannot hold {}; ask for TIFF or raw", type_name(shape.type));
  }
  if (format != Format::kJpeg) return;
  if (shape.type != Type::kU8) {
    refuse("JPEG holds only u8 images, not {}; ask for PNG, TIFF or raw", type_name(shape.type));
  }
  if (shape.width > kMaxJpegSide || shape.height > kMaxJpegSide) {
    refuse("JPEG holds at most {} pixels a side; ask for PNG, TIFF or raw", kMaxJpegSide);
  }
}

std::string encode(const Image& image, Format format, int jpeg_quality) {
  check_encodable(image.shape(), format);
  switch (format) {
    case Format::kJpeg: return encode_jpeg(image, {.quality = jpeg_quality});
    case Format::kPng: return encode_png(image);
    case Format::kTiff: return encode_tiff(image);
    case Format::kBmp: refuse("results cannot be written as BMP");
    case Format::kRaw: break;
  }
  return encode_raw(image);
}

}  // namespace cytomill
