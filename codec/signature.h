#pragma once

#include <cstddef>
#include <string_view>

namespace cytomill {

inline constexpr std::size_t kSignatureBytes = 16;

// The kind of image file that starts with these bytes, such as "JPEG", whether or not it can be
// read. Empty if they look like no image.
std::string_view image_file_kind(std::string_view start);

}  // namespace cytomill
