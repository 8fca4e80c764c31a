// libpng can compress only with zlib, which would take most of a request's CPU time. The container
// is a few chunks, so it is written here, around libdeflate.

#include <libdeflate.h>

#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "codec/deflate/masks.h"
#include "codec/png/png.h"
#include "codec/raw.h"

namespace cytomill {
namespace {

constexpr int kCompressionLevel = 1;
constexpr std::size_t kMaxChunkBytes = std::size_t{1} << 30;
constexpr char kFilterNone = 0;
constexpr char kFilterUp = 2;

void append_u32(std::string& file, std::size_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) file += static_cast<char>(number >> shift);
}

void append_chunk(std::string& file, std::string_view type, std::string_view data) {
  append_u32(file, data.size());
  const std::size_t start = file.size();
  file.append(type).append(data);
  append_u32(file, libdeflate_crc32(0, file.data() + start, file.size() - start));
}

std::string header_of(const Shape& shape) {
  std::string header;
  append_u32(header, shape.width);
  append_u32(header, shape.height);
  header += static_cast<char>(bits_per_sample(shape.type));
  header += static_cast<char>(shape.channels == 3 ? 2 : 0);
  return header.append(3, '\0');  // Deflate, the standard filters, no interlacing.
}

std::string filtered_rows(const Image& image) {
  const std::size_t row_bytes = image.shape().row_bytes();
  std::string rows((row_bytes + 1) * image.height(), kFilterNone);
  for (int y = 0; y < image.height(); ++y) {
    char* row = rows.data() + y * (row_bytes + 1) + 1;
    copy_raw_row(image, y, row);
    // Differences from the row above help a photograph to compress, but not a mask.
    if (y > 0 && image.type() != Type::kMask) {
      row[-1] = kFilterUp;
      const char* above = image.row<char>(y - 1);
      for (std::size_t i = 0; i < row_bytes; ++i) row[i] = static_cast<char>(row[i] - above[i]);
    }
    if (image.type() == Type::kU16) {
      for (std::size_t i = 0; i < row_bytes; i += 2) std::swap(row[i], row[i + 1]);
    }
  }
  return rows;
}

std::string compress(std::string_view bytes) {
  // A compressor serves one thread, and is costly to make.
  thread_local const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)>
      compressor(libdeflate_alloc_compressor(kCompressionLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string stream(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()), '\0');
  stream.resize(libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(),
                                         stream.data(), stream.size()));
  return stream;
}

std::string file_around(std::string_view stream, const Shape& shape) {
  constexpr std::size_t kContainerBytes = 128;
  std::string file = "\x89PNG\r\n\x1A\n";
  file.reserve(stream.size() + kContainerBytes);
  append_chunk(file, "IHDR", header_of(shape));
  for (std::size_t start = 0; start < stream.size(); start += kMaxChunkBytes) {
    append_chunk(file, "IDAT", stream.substr(start, kMaxChunkBytes));
  }
  append_chunk(file, "IEND", "");
  return file;
}

}  // namespace

std::string encode_png(const Image& image) {
  const std::string rows = filtered_rows(image);
  return file_around(image.type() == Type::kMask ? deflate_mask(rows) : compress(rows),
                     image.shape());
}

std::string encode_png(const DeflatedMask& mask) {
  return file_around(mask.stream(), mask.shape);
}

}  // namespace cytomill
