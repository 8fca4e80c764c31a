#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>

#include "codec/jpeg_mosaic.h"
#include "codec/tiff_file.h"
#include "codec/tiff_samples.h"
#include "core/rect.h"

namespace cytomill {

struct TiffPlace {
  int directory;
  int part;
  int pages;
};

// For a file whose first directory is still open.
TiffPlace locate_page(const TiffFile& file, int page);

// The open directory. Its pixels come in chunks: tiles, or strips, which are tiles as wide as it
// is.
class TiffPage {
 public:
  TiffPage(TiffFile& file, int part);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  // Whether a small area takes little time and memory to read.
  [[nodiscard]] bool has_small_tiles() const;

  // The limit on an image's pixels must bound the time and memory that it takes, too. Call this
  // before reading.
  void check_chunks() const;
  // Without small tiles, `area` must be the whole page.
  Image read(const Rect& area, std::pmr::memory_resource* memory);
  // The same pixels, still coded, in about that many strips. Nothing unless the tiles are plain
  // JPEG.
  [[nodiscard]] std::optional<Mosaic> read_mosaic(const Rect& area, int strips,
                                                  std::pmr::memory_resource* memory) const;

 private:
  [[nodiscard]] std::optional<JpegTiling> jpeg_tiling() const;
  [[nodiscard]] int side(ttag_t tag, std::uint32_t fallback) const;
  [[nodiscard]] std::uint64_t chunk_bytes() const;
  void check_stored_bytes() const;
  void read_chunks(const Rect& area, Image& image);
  [[nodiscard]] bool is_left_out(std::uint32_t tile) const;
  void read_chunk(int left, int top, int plane, char* buffer, std::size_t least_bytes);
  void read_as_rgb(Image& image);

  TiffFile& file_;
  TiffSamples samples_;
  bool is_tiled_;
  Shape shape_;
  int chunk_width_;
  int chunk_height_;
};

}  // namespace cytomill
