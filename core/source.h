#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"

namespace cytomill {

enum class Format : std::uint8_t { kRaw, kJpeg, kPng, kTiff, kBmp };

// From a picometre to a metre.
inline constexpr double kLeastPixelSizeUm = 1e-6;
inline constexpr double kMostPixelSizeUm = 1e6;

inline bool is_pixel_size(double micrometres) {
  return micrometres >= kLeastPixelSizeUm && micrometres <= kMostPixelSizeUm;
}

struct Mosaic;

// An input whose header has been read and checked, and whose pixels have not been decoded.
struct Source {
  Format format = Format::kRaw;
  Shape shape;             // Of the decoded image, with its orientation applied.
  int orientation = 1;     // As in EXIF: 1 to 8.
  std::string_view bytes;  // Borrowed from the request.
  int page = 0;
  int pages = 1;
  double pixel_size_um = 0;  // 0 if it is not known.
  std::vector<std::string> warnings{};
  const Mosaic* mosaic = nullptr;  // For a part of a slide, in place of `bytes`. Borrowed.
};

}  // namespace cytomill
