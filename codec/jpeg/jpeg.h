#pragma once

// Reading and writing JPEG files, with libjpeg-turbo.

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>

#include "core/image/image.h"
#include "core/image/source.h"

namespace cytomill {

inline constexpr int kMaxJpegSide = 65500;

// How many pixels share a chroma sample. 4:2:0 is {2, 2}, and 4:2:2 is {2, 1}.
struct Subsampling {
  int x = 1;
  int y = 1;

  bool operator==(const Subsampling&) const = default;
};

// The shape is the stored one, before orientation.
Source inspect_jpeg(std::string_view bytes);

// libjpeg-turbo's default pixels, before orientation. Refuses a truncated or damaged file.
Image decode_jpeg(std::string_view bytes, std::pmr::memory_resource* memory);

// What a JPEG stream's own markers say of its three channels.
struct JpegColours {
  Subsampling subsampling;
  bool is_marked_ycbcr;
  bool is_marked_rgb;
};

// The stream may leave out its tables. Nothing if it has no sound header, or not three channels.
std::optional<JpegColours> jpeg_colours(std::string_view bytes);

// Whether the stream is a single scan with all its restart markers. It may leave out its tables.
bool has_one_whole_scan(std::string_view bytes);

struct JpegOptions {
  int quality = 90;
  Subsampling subsampling{};
  int restart_interval = 0;  // In MCUs; 0 for no restart markers.
};

// Encodes a u8 image.
std::string encode_jpeg(const Image& image, const JpegOptions& options);

}  // namespace cytomill
