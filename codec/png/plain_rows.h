#pragma once

// Reads the pixels of a plain PNG file: one that is not interlaced, and has 8 or 16 bits a sample.
// libpng can inflate only with zlib, which takes most of a request's CPU time, so these files are
// inflated with libdeflate and unfiltered here.

#include <cstdint>
#include <string_view>

#include "core/image/image.h"

namespace cytomill {

// The most memory that read_plain_rows() holds, for an image of this shape whose file has
// `stored_channels`, alpha included.
std::uint64_t plain_rows_scratch_bytes(const Shape& shape, int stored_channels);

// `chunks` is the file from its first IDAT chunk on. Each pixel's first channels go into `image`.
// False if its chunks, checksums or rows are irregular, or if it is too large to inflate in one
// piece, which cannot be cancelled. libpng must then read it, and its verdict stands.
bool read_plain_rows(std::string_view chunks, int stored_channels, Image& image);

}  // namespace cytomill
