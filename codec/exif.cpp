#include "codec/exif.h"

#include <cstddef>

#include "codec/bytes.h"

namespace cytomill {

int exif_orientation(std::string_view exif) {
  constexpr std::size_t kOrientationTag = 0x0112;
  constexpr std::size_t kEntryBytes = 12;
  constexpr std::size_t kLongType = 4;
  const bool big_endian = exif.starts_with("MM");
  if (!big_endian && !exif.starts_with("II")) return 1;
  const auto read = [&](std::size_t offset, std::size_t size) {
    return read_unsigned(exif, offset, size, big_endian);
  };
  const std::size_t directory = read(4, 4);
  const std::size_t entries = read(directory, 2);
  for (std::size_t i = 0; i < entries; ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (read(entry, 2) != kOrientationTag) continue;
    const std::size_t orientation = read(entry + 8, read(entry + 2, 2) == kLongType ? 4 : 2);
    return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
  }
  return 1;
}

}  // namespace cytomill
