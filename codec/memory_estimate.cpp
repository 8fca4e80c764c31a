#include "codec/memory_estimate.h"

#include <algorithm>

#include "codec/geojson.h"
#include "codec/image_file.h"
#include "codec/jpeg/libjpeg_errors.h"
#include "codec/png/png.h"
#include "codec/raw.h"
#include "codec/tiff/page.h"
#include "codec/tiff/reader.h"
#include "core/image/label_numbers.h"

namespace cytomill {
namespace {

// A library's own state and tables.
constexpr std::uint64_t kStateBytes = 512 << 10;
// An array or string that grows holds up to this many times its size while it moves.
constexpr std::uint64_t kGrowth = 3;

std::uint64_t longer_side(const Shape& shape) {
  return std::max(shape.width, shape.height);
}

// Two bytes a sample, in whole blocks, of the largest kind.
std::uint64_t coefficient_bytes(std::uint64_t width, std::uint64_t height, int components) {
  return 2 * round_up<std::uint64_t>(width, 32) * round_up<std::uint64_t>(height, 32) * components;
}

struct JpegDecompressor : jpeg_decompress_struct {
  JpegDecompressor() : jpeg_decompress_struct() {}
  JpegDecompressor(const JpegDecompressor&) = delete;
  JpegDecompressor& operator=(const JpegDecompressor&) = delete;
  ~JpegDecompressor() { jpeg_destroy_decompress(this); }
};

// A file of several scans is held as coefficients until its last one.
std::uint64_t jpeg_scratch(std::string_view bytes) {
  constexpr std::uint64_t kRowsHeld = 48;
  LibjpegErrors errors;
  JpegDecompressor info;
  errors.attach(info);
  bool has_scans = false;
  errors.guard([&] {
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&info, TRUE);
    has_scans = jpeg_has_multiple_scans(&info) == TRUE;
  });
  std::uint64_t total = kRowsHeld * info.image_width * info.num_components;
  for (int i = 0; has_scans && i < info.num_components; ++i) {
    const jpeg_component_info& component = info.comp_info[i];
    total += coefficient_bytes(component.downsampled_width, component.downsampled_height, 1);
  }
  return total;
}

std::uint64_t tiff_scratch(TiffReader& reader, int page) {
  return TiffPage(reader.file(), reader.contents().page(page).plane).scratch_bytes() +
         reader.listing_bytes();
}

std::uint64_t stored_scratch(ImageFile& file, const Source& source) {
  switch (source.format) {
    case Format::kJpeg:
      // A file that lies in pieces is joined first.
      return kStateBytes + jpeg_scratch(source.bytes) +
             (source.rest.bytes > 0 ? source.bytes.size() + source.rest.bytes : 0);
    case Format::kPng: return kStateBytes + png_scratch_bytes(source.bytes);
    case Format::kTiff: return kStateBytes + tiff_scratch(*file.tiff(), source.page);
    case Format::kBmp:
    case Format::kRaw: break;
  }
  return 0;
}

// Bounds on what tracing will find.
struct Tally {
  std::uint64_t pixels = 0;
  std::uint64_t runs = 0;    // Each has at most four corners, and each ring starts one.
  std::uint64_t pieces = 0;  // Each has a first pixel, with none of its own above or before it.
  Label highest = 0;
};

Tally tally(const Image& objects) {
  const LabelView labels = objects.labels();
  Tally found;
  for (int y = 0; y < objects.height(); ++y) {
    Label before = 0;
    for (int x = 0; x < objects.width(); ++x) {
      const Label own = labels[{x, y}];
      if (own != 0) ++found.pixels;
      if (own != 0 && own != before) {
        ++found.runs;
        if (labels[{x, y - 1}] != own) ++found.pieces;
        found.highest = std::max(found.highest, own);
      }
      before = own;
    }
  }
  return found;
}

}  // namespace

std::uint64_t decoding_bytes(const Source& source) {
  ImageFile file(source);
  return decoding_bytes(file, source);
}

std::uint64_t decoding_bytes(ImageFile& file, const Source& source) {
  Shape turned = source.shape;
  std::swap(turned.width, turned.height);
  // The image as it is stored may be held before it is turned, and before it becomes labels.
  const int copies = (source.orientation != 1 ? 1 : 0) + (source.options.as_labels ? 1 : 0);
  const std::uint64_t copy = source.orientation == 1
                                 ? source.shape.bytes()
                                 : std::max(source.shape.bytes(), turned.bytes());
  return stored_scratch(file, source) + copies * copy;
}

EncodingBytes encoding_bytes(const Shape& shape, Format format) {
  constexpr std::uint64_t kContainerBytes = 4096;
  const std::uint64_t raw = raw_size(shape);
  // Deflate adds a few bytes to each block that it cannot shrink.
  const std::uint64_t deflated = raw + raw / 256 + shape.height + kContainerBytes;
  switch (format) {
    case Format::kPng: {
      // The coder for masks takes up to two bytes for one.
      const std::uint64_t file = shape.type == Type::kMask ? 2 * deflated : deflated;
      return {file, file, kStateBytes + deflated + 2 * file};
    }
    case Format::kTiff: {
      // The coder for labels takes up to four bytes for one, in an array that grows.
      const std::uint64_t copies = shape.type == Type::kLabels ? 1 + 4 * kGrowth : 3;
      const std::uint64_t strips = copies * std::max<std::uint64_t>(shape.row_bytes(), 256 << 10);
      return {deflated, 2 * deflated, kStateBytes + strips + kGrowth * deflated};
    }
    case Format::kJpeg: {
      const std::uint64_t file =
          coefficient_bytes(shape.width, shape.height, shape.channels) + kContainerBytes;
      return {file, 2 * file, kStateBytes + kGrowth * file};
    }
    case Format::kBmp:
    case Format::kRaw: break;
  }
  return {raw, raw, raw};
}

std::uint64_t geojson_bytes(const Image& objects, const Table* measurements) {
  constexpr std::uint64_t kBytesPerRing = 96;
  constexpr std::uint64_t kBytesPerPiece = 96;
  constexpr std::uint64_t kTextPerFeature = 220;
  constexpr std::uint64_t kTextPerCell = 44;
  const Tally found = tally(objects);
  const bool is_mask = objects.type() == Type::kMask;
  // Tracing stops at the limit.
  const std::uint64_t corners = std::min<std::uint64_t>(4 * found.runs, kMaxGeoJsonCorners);
  const std::uint64_t rings = corners / 4;
  const std::uint64_t pieces = std::min(found.pieces, rings);
  const std::uint64_t features =
      is_mask ? pieces : std::min<std::uint64_t>(found.highest, found.pieces);

  const std::uint64_t text_per_corner = 4 + 2 * std::to_string(longer_side(objects.shape())).size();
  const std::uint64_t geometry = (corners + rings) * text_per_corner + 3 * (rings + pieces);
  const std::uint64_t columns = measurements != nullptr ? measurements->columns.size() : 0;
  // The text is checked against its limit after each feature.
  const std::uint64_t text =
      std::min<std::uint64_t>(geometry + features * (kTextPerFeature + columns * kTextPerCell),
                              geometry + kMaxGeoJsonBytes);

  const std::uint64_t outlines = kGrowth * sizeof(Point) * corners + kBytesPerRing * rings +
                                 kBytesPerPiece * (pieces + features);
  const std::uint64_t labelled =
      (is_mask ? 2 : 1) * objects.shape().plane(Type::kLabels).bytes() +
      objects.shape().plane(Type::kMask).bytes() + kNumberingBytes * found.runs +
      std::min<std::uint64_t>(is_mask ? found.pieces : found.highest, objects.shape().pixels());
  const std::uint64_t unvisited = kGrowth * sizeof(Point) * found.pixels;
  return kStateBytes +
         std::max(labelled + std::max(unvisited, outlines), outlines + kGrowth * text);
}

}  // namespace cytomill
