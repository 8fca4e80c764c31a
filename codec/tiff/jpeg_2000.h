#pragma once

// Decoding a TIFF file's JPEG 2000 strips and tiles, with OpenJPEG.

#include <cstdint>
#include <span>
#include <string_view>

#include "core/image/rect.h"

namespace cytomill {

// What a TIFF file says of one of its strips or tiles.
struct Jpeg2000Chunk {
  Point size;
  Point least_size;  // A chunk at the image's edge may be coded with no more than it needs.
  int channels;
  int sample_bytes;
  bool is_ycbcr;
};

// Decodes a codestream, or a JP2 file, into interleaved rows of `chunk.size.x` pixels. YCbCr
// becomes RGB. Refuses a stream that is damaged, disagrees with `chunk`, or is divided too finely.
void decode_jpeg_2000(std::string_view stream, const Jpeg2000Chunk& chunk, std::span<char> rows);

// The most memory that decoding holds for a chunk with that many samples.
std::uint64_t jpeg_2000_scratch_bytes(std::uint64_t samples);

}  // namespace cytomill
