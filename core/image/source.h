#pragma once

// What is known of an input before it is decoded.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/image/shape.h"

namespace cytomill {

enum class Format : std::uint8_t { kRaw, kJpeg, kPng, kTiff, kBmp };

// Pixel sizes are accepted from a picometre to a metre.
inline constexpr double kLeastPixelSizeUm = 1e-6;
inline constexpr double kMostPixelSizeUm = 1e6;

inline bool is_pixel_size(double micrometres) {
  return micrometres >= kLeastPixelSizeUm && micrometres <= kMostPixelSizeUm;
}

struct JpegTiles;

// What a request asks of an input's pixels.
struct ReadOptions {
  bool as_labels = false;  // Reads each pixel's stored number as the number of its object.
  std::optional<float> nan_value{};  // What NaN and infinity become. Without it, they are refused.
};

// Where a page lies in its file's stack, counting from 0.
struct StackPosition {
  int z = 0;
  int t = 0;
};

// The rest of a JPEG file, in the pieces in which it arrived. They are borrowed, and none is empty.
struct Continuation {
  std::span<const std::string_view> pieces{};
  std::size_t bytes = 0;
};

// An input whose header has been read and checked, and whose pixels have not been decoded.
struct Source {
  // Applies a request's options. They may ask for labels only if `can_be_labels` is set.
  void read_with(const ReadOptions& asked) {
    options = asked;
    if (options.as_labels) shape = shape.plane(Type::kLabels);
  }

  Format format = Format::kRaw;
  Shape shape;             // Of the decoded image, with its orientation applied.
  int orientation = 1;     // As in EXIF: 1 to 8.
  std::string_view bytes;  // Borrowed from the request.
  int page = 0;
  int pages = 1;
  StackPosition position{};
  double pixel_size_um = 0;  // 0 if it is not known.
  // Whether it stores one exact number for each pixel, which may be a palette's index.
  bool can_be_labels = false;
  Type raw_type = Type::kU8;  // Of `bytes`, for Format::kRaw.
  ReadOptions options{};
  std::vector<std::string> warnings{};
  const JpegTiles* jpeg_tiles = nullptr;  // For a part of a slide, in place of `bytes`. Borrowed.
  // If there is any, `bytes` has only the start of the file, with its whole header.
  Continuation rest{};
};

}  // namespace cytomill
