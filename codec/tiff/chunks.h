#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "codec/jpeg/jpeg.h"
#include "codec/tiff/file.h"
#include "codec/tiff/plane.h"
#include "core/image/rect.h"

namespace cytomill {

// The chunks that a plane's samples come in: tiles, or strips, which are tiles as wide as the
// image. libtiff decodes them, except for JPEG 2000, which it lacks, and deflate, whose checksum it
// ignores.
class TiffChunks {
 public:
  // Opens the plane's directory, and corrects the tags that contradict its chunks.
  TiffChunks(TiffFile& file, const TiffPlane& plane);

  // How many planes of a stack the open directory can reach.
  static std::int64_t room_for_planes(const TiffFile& file);

  [[nodiscard]] const Rect& image() const { return image_; }
  [[nodiscard]] bool are_tiles() const { return are_tiles_; }
  // Whether each sample of a pixel has chunks of its own.
  [[nodiscard]] bool are_in_planes() const { return are_in_planes_; }
  // The next four give the size of a whole chunk, once it is decoded.
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] std::uint64_t row_bytes() const;
  [[nodiscard]] std::uint64_t bytes() const;
  // The most memory that decoding holds, with the chunk itself.
  [[nodiscard]] std::uint64_t scratch_bytes() const;

  // Refuses chunks that would take far more time or memory than the image's size suggests.
  void check() const;
  // Checks every deflated chunk's checksum. Call it before libtiff decodes the whole image, because
  // libtiff does not.
  void verify_checksums() const;

  // The chunk that has this corner, for that sample if they are in planes.
  [[nodiscard]] std::uint32_t index_at(Point corner, int sample) const;
  // Whether it is a tile that the scanner did not store.
  [[nodiscard]] bool is_left_out(std::uint32_t index) const;
  // A chunk's bytes in the file. Nothing if the file stops before their end.
  [[nodiscard]] std::optional<std::string_view> stored(std::uint32_t index) const;
  // Fills at least the first `used.x` pixels of the first `used.y` rows. `chunk` has bytes() bytes.
  void decode(std::uint32_t index, Point used, std::span<char> chunk);

 private:
  [[nodiscard]] int side(ttag_t tag, std::uint32_t fallback) const;
  [[nodiscard]] std::uint32_t count() const;
  [[nodiscard]] bool is_deflate() const;
  void choose_jpeg_colours();
  [[nodiscard]] std::optional<JpegColours> first_jpeg_colours() const;
  void check_stored_bytes() const;
  [[nodiscard]] std::string_view require_stored(std::uint32_t index) const;
  void inflate(std::uint32_t index, std::size_t least_bytes, std::span<char> chunk) const;
  // False if libtiff must finish the chunk, because it has a kind of prediction that is rare.
  [[nodiscard]] bool finish_inflated(std::span<char> rows) const;
  void decode_jpeg_2000(std::uint32_t index, Point used, std::span<char> chunk) const;
  void decode_with_libtiff(std::uint32_t index, std::size_t least_bytes, std::span<char> chunk);

  TiffFile& file_;
  TiffMaker maker_;
  int depth_;
  bool are_tiles_;
  bool are_in_planes_;
  int compression_;
  int bits_;
  int interleaved_;  // Samples in each of a chunk's pixels.
  bool is_tagged_ycbcr_;
  Rect image_;
  int width_;
  int height_;
};

// Whether a TIFF compression code means JPEG 2000: Aperio's two codes, the lossy one of
// Bio-Formats, or the one that most other programs write.
bool is_jpeg_2000(int compression);

}  // namespace cytomill
