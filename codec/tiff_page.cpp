#include "codec/tiff_page.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>
#include <vector>

#include "codec/raw.h"
#include "codec/tiff.h"
#include "core/refuse.h"

namespace cytomill {

TiffPlace locate_page(const TiffFile& file, int page) {
  const int parts = TiffSamples(file, 0).parts();
  check_page(page, file.directories() * parts);
  return {page / parts, page % parts, file.directories() * parts};
}

TiffPage::TiffPage(TiffFile& file, int part)
    : file_(file), samples_(file, part), is_tiled_(TIFFIsTiled(file.get()) != 0) {
  shape_ = {samples_.type(), side(TIFFTAG_IMAGEWIDTH, 0), side(TIFFTAG_IMAGELENGTH, 0),
            samples_.channels()};
  chunk_width_ = is_tiled_ ? side(TIFFTAG_TILEWIDTH, 0) : shape_.width;
  chunk_height_ = is_tiled_ ? side(TIFFTAG_TILELENGTH, 0)
                            : std::min(side(TIFFTAG_ROWSPERSTRIP, shape_.height), shape_.height);
  const auto compression = file.tag<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  // The JBIG library ends the process when a file claims more pixels than there is memory for.
  if (TIFFIsCODECConfigured(compression) == 0 || compression == COMPRESSION_JBIG) {
    refuse("the TIFF file's compression, number {}, cannot be read; save it with LZW or deflate",
           compression);
  }
}

bool TiffPage::has_small_tiles() const {
  constexpr std::uint64_t kMostTileBytes = std::uint64_t{64} << 20;
  return is_tiled_ && !samples_.needs_libtiff() && chunk_bytes() <= kMostTileBytes;
}

Image TiffPage::read(const Rect& area, std::pmr::memory_resource* memory) {
  Image image(area.shape(shape_), memory);
  if (samples_.needs_libtiff()) {
    read_as_rgb(image);
  } else {
    read_chunks(area, image);
  }
  if (shape_.type == Type::kF32) settle_floats(image, area.corner());
  return image;
}

std::optional<JpegTiling> TiffPage::jpeg_tiling() const {
  const auto tag = [&](ttag_t id, std::uint16_t fallback) { return file_.tag(id, fallback); };
  if (!is_tiled_ || tag(TIFFTAG_COMPRESSION, 0) != COMPRESSION_JPEG || shape_.type != Type::kU8 ||
      tag(TIFFTAG_BITSPERSAMPLE, 1) != 8 || tag(TIFFTAG_SAMPLESPERPIXEL, 1) != shape_.channels ||
      tag(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) != PLANARCONFIG_CONTIG) {
    return std::nullopt;
  }
  JpegTiling tiling{Rect{0, 0, chunk_width_, chunk_height_}.shape(shape_)};
  const int photometric = tag(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
  if (shape_.channels == 1) {
    return photometric == PHOTOMETRIC_MINISBLACK ? std::optional(tiling) : std::nullopt;
  }
  tiling.is_rgb = photometric == PHOTOMETRIC_RGB;
  if (tiling.is_rgb) return tiling;
  if (photometric != PHOTOMETRIC_YCBCR) return std::nullopt;
  std::uint16_t across = 0;
  std::uint16_t down = 0;
  TIFFGetFieldDefaulted(file_.get(), TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
  tiling.subsampling = {across, down};
  return tiling;
}

std::optional<Mosaic> TiffPage::read_mosaic(const Rect& area, int strips,
                                            std::pmr::memory_resource* memory) const {
  const std::optional<JpegTiling> tiling = jpeg_tiling();
  if (!tiling) return std::nullopt;
  const Point corner = {area.left - area.left % chunk_width_, area.top - area.top % chunk_height_};
  Mosaic mosaic{*tiling, divide_up(area.right - corner.x, chunk_width_),
                divide_up(area.bottom - corner.y, chunk_height_), area.moved(-corner.x, -corner.y)};
  TIFF* tiff = file_.get();
  std::vector<std::string_view> tiles;
  for (int cell = 0; cell < mosaic.columns * mosaic.rows; ++cell) {
    const std::uint32_t tile =
        TIFFComputeTile(tiff, corner.x + cell % mosaic.columns * chunk_width_,
                        corner.y + cell / mosaic.columns * chunk_height_, 0, 0);
    int failed = 0;
    const std::uint64_t size = TIFFGetStrileByteCountWithErr(tiff, tile, &failed);
    const std::uint64_t offset = size > 0 ? TIFFGetStrileOffset(tiff, tile) : 0;
    if (failed != 0 || offset > file_.size() || size > file_.size() - offset) return std::nullopt;
    tiles.push_back(file_.bytes().substr(offset, size));
  }
  std::uint32_t table_bytes = 0;
  const char* tables = "";
  TIFFGetField(tiff, TIFFTAG_JPEGTABLES, &table_bytes, &tables);
  auto stacked = stack_tiles(*tiling, {tables, table_bytes}, tiles, strips, memory);
  if (!stacked) return std::nullopt;
  mosaic.strips = std::move(*stacked);
  return mosaic;
}

int TiffPage::side(ttag_t tag, std::uint32_t fallback) const {
  const std::uint32_t length = file_.tag(tag, fallback);
  if (length == 0) refuse("the TIFF file is malformed: it gives a width or height of 0");
  return static_cast<int>(std::min<std::uint32_t>(length, std::numeric_limits<int>::max()));
}

std::uint64_t TiffPage::chunk_bytes() const {
  return is_tiled_ ? TIFFTileSize64(file_.get()) : TIFFStripSize64(file_.get());
}

void TiffPage::check_chunks() const {
  constexpr std::uint64_t kMaxChunkBytes = std::uint64_t{1} << 31;
  constexpr std::uint64_t kMaxPixelBytes = 32;
  constexpr std::uint64_t kSpareBytes = std::uint64_t{128} << 20;
  const std::int64_t covered = round_up<std::int64_t>(shape_.width, chunk_width_) *
                               round_up<std::int64_t>(shape_.height, chunk_height_);
  const std::uint64_t pixel_bytes = chunk_bytes() / chunk_width_ / chunk_height_;
  const auto spare =
      static_cast<std::int64_t>(kSpareBytes / std::max<std::uint64_t>(pixel_bytes, 8));
  if (covered > 4 * shape_.pixels() + spare) {
    refuse("the TIFF file is malformed: its tiles of {}x{} are far larger than its image",
           chunk_width_, chunk_height_);
  }
  if (chunk_bytes() == 0 || chunk_bytes() > kMaxChunkBytes) {
    refuse("a strip or tile of the TIFF file has {} bytes; the limit is {}", chunk_bytes(),
           kMaxChunkBytes);
  }
  // Every interleaved channel is decoded, to keep one of them.
  const std::uint64_t decoded = chunk_bytes() * (covered / chunk_width_ / chunk_height_);
  const std::uint64_t most = kMaxChunkBytes + kMaxPixelBytes * shape_.pixels();
  if (decoded > most) {
    refuse(
        "the TIFF file's interleaved channels have {} bytes; the limit for its size is {}; save "
        "them as planes or pages",
        decoded, most);
  }
  check_stored_bytes();
}

// libtiff copies each chunk whole, and all of them may list the same large part of the file.
void TiffPage::check_stored_bytes() const {
  constexpr std::uint64_t kSpareBytes = 1024;
  TIFF* tiff = file_.get();
  const std::uint32_t chunks = is_tiled_ ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  const std::uint64_t plausible = 2 * chunk_bytes() + kSpareBytes;
  std::uint64_t surplus = 0;
  int failed = 0;
  for (std::uint32_t chunk = 0; chunk < chunks && failed == 0; ++chunk) {
    const std::uint64_t stored = TIFFGetStrileByteCountWithErr(tiff, chunk, &failed);
    // One that is longer than the file is refused as truncated when it is read.
    if (stored > plausible) surplus += std::min<std::uint64_t>(stored, file_.size());
  }
  if (surplus > file_.size()) refuse("the TIFF file is malformed: its strips or tiles overlap");
}

void TiffPage::read_chunks(const Rect& area, Image& image) {
  // Cleared, in case a decoder writes less than it should. calloc touches no memory to do that.
  const std::unique_ptr<char, void (*)(void*)> chunk(
      static_cast<char*>(std::calloc(chunk_bytes(), 1)), std::free);
  if (!chunk) throw std::bad_alloc();
  const bool in_planes = file_.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
  const int interleaved = in_planes ? 1 : file_.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const std::size_t row_bytes =
      is_tiled_ ? TIFFTileRowSize64(file_.get()) : TIFFScanlineSize64(file_.get());
  const int end = in_planes ? samples_.end() : 1;
  for (int plane = in_planes ? samples_.first() : 0; plane < end; ++plane) {
    for (int top = area.top - area.top % chunk_height_; top < area.bottom; top += chunk_height_) {
      for (int left = area.left - area.left % chunk_width_; left < area.right;
           left += chunk_width_) {
        const int rows = std::min(chunk_height_, shape_.height - top);
        read_chunk(left, top, plane, chunk.get(), rows * row_bytes);
        const Rect part = area.within(
            {left, top, left + std::min(chunk_width_, shape_.width - left), top + rows});
        for (int y = part.top; y < part.bottom; ++y) {
          samples_.place({chunk.get() + (y - top) * row_bytes, plane, interleaved, part.left - left,
                          part.left - area.left, y - area.top, part.width()},
                         image);
        }
      }
    }
  }
}

bool TiffPage::is_left_out(std::uint32_t tile) const {
  int failed = 0;
  return TIFFGetStrileByteCountWithErr(file_.get(), tile, &failed) == 0 && failed == 0;
}

void TiffPage::read_chunk(int left, int top, int plane, char* buffer, std::size_t least_bytes) {
  TIFF* tiff = file_.get();
  const auto sample = static_cast<std::uint16_t>(plane);
  if (is_tiled_ && is_left_out(TIFFComputeTile(tiff, left, top, 0, sample))) {
    // Scanners leave out bare glass, which is white; in fluorescence, nothing is black.
    std::memset(buffer, shape_.type == Type::kU8 && shape_.channels == 3 ? 0xFF : 0, least_bytes);
    return;
  }
  file_.decode([&] {
    const tmsize_t bytes =
        is_tiled_ ? TIFFReadTile(tiff, buffer, left, top, 0, sample)
                  : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, sample), buffer, -1);
    return bytes >= static_cast<tmsize_t>(least_bytes);
  });
}

void TiffPage::read_as_rgb(Image& image) {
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
