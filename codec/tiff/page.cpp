#include "codec/tiff/page.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <vector>

#include "codec/foreign_samples.h"
#include "core/base/cancellation.h"

namespace cytomill {

TiffPage::TiffPage(TiffFile& file, const TiffPlane& plane, const ReadOptions& options)
    : file_(file),
      options_(options),
      chunks_(file, plane),
      samples_(file, plane, options),
      shape_{samples_.type(), chunks_.image().width(), chunks_.image().height(),
             samples_.channels()} {}

bool TiffPage::can_be_labels() const {
  const int compression = file_.tag<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  return samples_.can_be_labels() && compression != COMPRESSION_JPEG &&
         compression != COMPRESSION_OJPEG;
}

bool TiffPage::can_be_read_in_parts() const {
  constexpr std::uint64_t kMostChunkBytes = std::uint64_t{64} << 20;
  return !samples_.needs_libtiff() && chunks_.bytes() <= kMostChunkBytes;
}

std::uint64_t TiffPage::scratch_bytes() const {
  if (!samples_.needs_libtiff()) return chunks_.scratch_bytes();
  // libtiff makes packed RGBA, from up to four planes.
  return chunks_.scratch_bytes() + 4 * shape_.pixels() +
         3 * std::min(chunks_.bytes(), chunks_.scratch_bytes());
}

Image TiffPage::read(const Rect& area, std::pmr::memory_resource* memory) {
  Image image(area.shape(shape_), memory);
  if (samples_.needs_libtiff()) {
    read_as_rgb(image);
  } else {
    read_chunks(area, image);
  }
  if (shape_.type == Type::kF32) canonicalize_floats(image, options_, area.corner());
  return image;
}

std::optional<JpegFrame> TiffPage::jpeg_frame() const {
  const auto tag = [&](ttag_t id, std::uint16_t fallback) { return file_.tag(id, fallback); };
  if (!chunks_.are_tiles() || tag(TIFFTAG_COMPRESSION, 0) != COMPRESSION_JPEG ||
      shape_.type != Type::kU8 || tag(TIFFTAG_BITSPERSAMPLE, 1) != 8 ||
      tag(TIFFTAG_SAMPLESPERPIXEL, 1) != shape_.channels || chunks_.are_in_planes()) {
    return std::nullopt;
  }
  JpegFrame frame{Rect{0, 0, chunks_.width(), chunks_.height()}.shape(shape_)};
  const int photometric = tag(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
  if (shape_.channels == 1) {
    return photometric == PHOTOMETRIC_MINISBLACK ? std::optional(frame) : std::nullopt;
  }
  frame.is_rgb = photometric == PHOTOMETRIC_RGB;
  if (frame.is_rgb) return frame;
  if (photometric != PHOTOMETRIC_YCBCR) return std::nullopt;
  std::uint16_t across = 0;
  std::uint16_t down = 0;
  TIFFGetFieldDefaulted(file_.get(), TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
  frame.subsampling = {across, down};
  return frame;
}

std::optional<JpegTiles> TiffPage::read_jpeg_tiles(const Rect& area) const {
  const std::optional<JpegFrame> frame = jpeg_frame();
  if (!frame) return std::nullopt;
  const int width = chunks_.width();
  const int height = chunks_.height();
  const Point corner = {area.left - area.left % width, area.top - area.top % height};
  const JpegGrid grid{*frame, divide_up(area.right - corner.x, width),
                      divide_up(area.bottom - corner.y, height), area.moved(-corner.x, -corner.y)};
  std::vector<std::string_view> tiles;
  for (int cell = 0; cell < grid.columns * grid.rows; ++cell) {
    const std::optional<std::string_view> tile = chunks_.stored(chunks_.index_at(
        {corner.x + cell % grid.columns * width, corner.y + cell / grid.columns * height}, 0));
    if (!tile) return std::nullopt;
    tiles.push_back(*tile);
  }
  std::uint32_t table_bytes = 0;
  const char* tables = "";
  TIFFGetField(file_.get(), TIFFTAG_JPEGTABLES, &table_bytes, &tables);
  return gather_jpeg_tiles(grid, {tables, table_bytes}, tiles);
}

void TiffPage::read_chunks(const Rect& area, Image& image) {
  // Cleared, in case a decoder writes less than it should. calloc touches no memory to do that.
  const std::unique_ptr<char, void (*)(void*)> chunk(
      static_cast<char*>(std::calloc(chunks_.bytes(), 1)), std::free);
  if (!chunk) throw std::bad_alloc();
  const bool in_planes = chunks_.are_in_planes();
  const int interleaved = in_planes ? 1 : file_.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const std::size_t row_bytes = chunks_.row_bytes();
  const int width = chunks_.width();
  const int height = chunks_.height();
  // Scanners leave out bare glass, which is white; in fluorescence, nothing is black.
  const int blank = shape_.type == Type::kU8 && shape_.channels == 3 ? 0xFF : 0;
  const int end = in_planes ? samples_.end() : 1;
  for (int plane = in_planes ? samples_.first() : 0; plane < end; ++plane) {
    for (int top = area.top - area.top % height; top < area.bottom; top += height) {
      for (int left = area.left - area.left % width; left < area.right; left += width) {
        check_cancellation();
        const Point used = {std::min(width, shape_.width - left),
                            std::min(height, shape_.height - top)};
        const std::uint32_t index = chunks_.index_at({left, top}, plane);
        if (chunks_.is_left_out(index)) {
          std::memset(chunk.get(), blank, used.y * row_bytes);
        } else {
          chunks_.decode(index, used, {chunk.get(), chunks_.bytes()});
        }
        const Rect part = area.within({left, top, left + used.x, top + used.y});
        for (int y = part.top; y < part.bottom; ++y) {
          samples_.place({chunk.get() + (y - top) * row_bytes, plane, interleaved, part.left - left,
                          part.left - area.left, y - area.top, part.width(), area.corner()},
                         image);
        }
      }
    }
  }
}

void TiffPage::read_as_rgb(Image& image) {
  chunks_.verify_checksums();
  std::vector<std::uint32_t> packed(shape_.pixels());
  // Asking for the file's own orientation leaves the rows as they are stored.
  const int orientation = file_.tag<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  file_.decode([&] {
    return TIFFReadRGBAImageOriented(file_.get(), shape_.width, shape_.height, packed.data(),
                                     orientation, 1) != 0;
  });
  auto next = packed.begin();
  for (int y = 0; y < shape_.height; ++y) {
    auto* rgb = image.row<std::uint8_t>(y);
    for (int x = 0; x < shape_.width; ++x, ++next) {
      for (const int shift : {0, 8, 16}) *rgb++ = static_cast<std::uint8_t>(*next >> shift);
    }
  }
}

}  // namespace cytomill
