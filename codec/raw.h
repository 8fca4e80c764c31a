#pragma once

// Raw pixels: rows top to bottom with no padding, channels interleaved, samples little-endian. A
// mask has eight pixels a byte, the leftmost in the highest bit, and each row starts a new byte.

#include <cstddef>
#include <memory_resource>
#include <string>
#include <string_view>

#include "core/image/image.h"

namespace cytomill {

std::size_t raw_size(const Shape& shape);

// Writes one row in the raw layout: `row_bytes()` bytes.
void copy_raw_row(const Image& image, int y, char* destination);

// Floats are left as they are, NaN included.
Image decode_raw(std::string_view bytes, const Shape& shape, std::pmr::memory_resource* memory);

std::string encode_raw(const Image& image);

// Compresses an image's raw layout into a zlib stream.
std::string deflate_raw(const Image& image);
Image inflate_raw(std::string_view bytes, const Shape& shape);

}  // namespace cytomill
