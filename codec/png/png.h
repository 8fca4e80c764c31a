#pragma once

// Reading and writing PNG files.

#include <cstdint>
#include <memory_resource>
#include <string>
#include <string_view>

#include "core/image/deflated_mask.h"
#include "core/image/image.h"
#include "core/image/source.h"

namespace cytomill {

// The shape is the stored one, before orientation.
Source inspect_png(std::string_view bytes);

// The most memory that decode_png() holds for rows, besides its result.
std::uint64_t png_scratch_bytes(std::string_view bytes);

// Palettes are applied, alpha is dropped, and depths under 8 bits are scaled to 0..255. `as_labels`
// gives the objects' numbers instead, still as u8 or u16.
Image decode_png(std::string_view bytes, bool as_labels, std::pmr::memory_resource* memory);

// Encodes a u8 or u16 image, or a mask, which gets one bit a pixel.
std::string encode_png(const Image& image);
std::string encode_png(const DeflatedMask& mask);

}  // namespace cytomill
