#pragma once

// Telling a file's format from its first bytes.

#include <cstddef>
#include <string_view>

namespace cytomill {

inline constexpr std::size_t kSignatureBytes = 132;

struct FileKind {
  std::string_view name;          // Such as "JPEG". Empty if the file looks like no image.
  std::string_view substitute{};  // What to convert it to, if it cannot be read.
};

// The kind of image file that starts with these bytes, whether or not it can be read.
FileKind image_file_kind(std::string_view start);

}  // namespace cytomill
