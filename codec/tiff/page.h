#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>

#include "codec/jpeg/tiles.h"
#include "codec/tiff/chunks.h"
#include "codec/tiff/samples.h"
#include "core/image/rect.h"

namespace cytomill {

// The pixels of one plane. Its directory must stay the open one for as long as this is used.
class TiffPage {
 public:
  TiffPage(TiffFile& file, const TiffPlane& plane, const ReadOptions& options = {});

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const TiffChunks& chunks() const { return chunks_; }
  // As Source::can_be_labels.
  [[nodiscard]] bool can_be_labels() const;
  // Whether its chunks are small enough for read() to take any area.
  [[nodiscard]] bool can_be_read_in_parts() const;
  // The most memory that reading all of it holds, beside the result.
  [[nodiscard]] std::uint64_t scratch_bytes() const;

  // Call chunks().check() first. Unless it can be read in parts, `area` must be the whole page.
  Image read(const Rect& area, std::pmr::memory_resource* memory);
  // Reads an area without decoding it. Nothing unless the tiles are plain JPEG.
  [[nodiscard]] std::optional<JpegTiles> read_jpeg_tiles(const Rect& area) const;

 private:
  [[nodiscard]] std::optional<JpegFrame> jpeg_frame() const;
  void read_chunks(const Rect& area, Image& image);
  void read_as_rgb(Image& image);

  TiffFile& file_;
  ReadOptions options_;
  TiffChunks chunks_;  // It corrects the tags that `samples_` then reads.
  TiffSamples samples_;
  Shape shape_;
};

}  // namespace cytomill
