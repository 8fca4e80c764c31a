#include "codec/image_file.h"

#include <cstring>
#include <utility>

#include "codec/bmp.h"
#include "codec/foreign_samples.h"
#include "codec/jpeg/jpeg.h"
#include "codec/plane_choice.h"
#include "codec/png/png.h"
#include "codec/raw.h"
#include "codec/signature.h"
#include "codec/tiff/layout.h"
#include "codec/tiff/reader.h"
#include "core/base/refuse.h"
#include "core/image/orientation.h"

namespace cytomill {
namespace {

Source inspect_header(std::string_view bytes, const FileKind& kind) {
  if (bytes.empty()) refuse("the file is empty");
  if (kind.name == "JPEG") return inspect_jpeg(bytes);
  if (kind.name == "PNG") return inspect_png(bytes);
  if (kind.name == "BMP") return inspect_bmp(bytes);
  if (kind.name.empty()) {
    refuse("the file is not an image, or not one that can be read: use JPEG, PNG, TIFF or BMP");
  }
  refuse("{} files cannot be read; convert the file to {}", kind.name, kind.substitute);
}

Image decode_whole_jpeg(const Source& source, std::pmr::memory_resource* memory) {
  if (source.rest.bytes == 0) return decode_jpeg(source.bytes, memory);
  std::string file;
  file.reserve(source.bytes.size() + source.rest.bytes);
  file += source.bytes;
  for (const std::string_view piece : source.rest.pieces) file += piece;
  return decode_jpeg(file, memory);
}

// Where labels are asked for, it gives the objects' numbers in whatever type holds them.
Image decode_samples(const Source& source, std::pmr::memory_resource* memory) {
  const bool as_labels = source.options.as_labels;
  if (source.format == Format::kJpeg) return decode_whole_jpeg(source, memory);
  if (source.format == Format::kPng) return decode_png(source.bytes, as_labels, memory);
  if (source.format == Format::kBmp) return decode_bmp(source.bytes, as_labels, memory);
  Image image = decode_raw(source.bytes, source.shape.with(source.raw_type), memory);
  if (image.type() == Type::kF32) canonicalize_floats(image, source.options);
  return image;
}

Image decode_as_stored(const Source& source, TiffReader* tiff, std::pmr::memory_resource* memory) {
  if (tiff != nullptr) return tiff->decode(source.page, source.options, memory);
  const bool comes_as_labels = source.format == Format::kRaw && source.raw_type == Type::kLabels;
  if (!source.options.as_labels || comes_as_labels) return decode_samples(source, memory);
  return to_labels(decode_samples(source, std::pmr::new_delete_resource()), source.options, memory);
}

}  // namespace

ImageFile::ImageFile(const FileRef& file) {
  if (const auto* source = std::get_if<Source>(&file)) {
    bytes_ = source->bytes;
    only_page_ = *source;
    if (source->format != Format::kTiff) return;
  } else if (const auto* path = std::get_if<std::filesystem::path>(&file)) {
    bytes_ = mapping_.emplace(*path).bytes();
  } else {
    bytes_ = std::get<std::string_view>(file);
  }
  const FileKind kind = image_file_kind(bytes_);
  if (kind.name == "TIFF") {
    tiff_ = std::make_unique<TiffReader>(bytes_);
    return;
  }
  only_page_ = inspect_header(bytes_, kind);
  if (swaps_axes(only_page_.orientation))
    std::swap(only_page_.shape.width, only_page_.shape.height);
}

ImageFile::~ImageFile() = default;

PageLayout ImageFile::layout() {
  return tiff_ ? layout_of(*tiff_) : PageLayout::of_picture(only_page_.shape.channels);
}

Source ImageFile::inspect(int page) {
  if (!tiff_) {
    check_place(page, 1, "page");
    return only_page_;
  }
  Source source = tiff_->inspect(page);
  if (swaps_axes(source.orientation)) std::swap(source.shape.width, source.shape.height);
  return source;
}

Image ImageFile::decode(const Source& source, std::pmr::memory_resource* memory) {
  if (source.orientation == 1) return decode_as_stored(source, tiff(), memory);
  const Image stored = decode_as_stored(source, tiff(), std::pmr::new_delete_resource());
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

}  // namespace cytomill
