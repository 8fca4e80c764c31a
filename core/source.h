#pragma once

#include <cstdint>
#include <string_view>

#include "core/shape.h"

namespace cytomill {

enum class Format : std::uint8_t { kRaw, kJpeg, kPng, kTiff };

// An input whose header has been read and checked, and whose pixels have not been decoded.
struct Source {
  Format format = Format::kRaw;
  Shape shape;             // Of the decoded image, with its orientation applied.
  int orientation = 1;     // As in EXIF: 1 to 8.
  std::string_view bytes;  // Borrowed from the request.
};

}  // namespace cytomill
