#pragma once

// Reading numbers out of a file's bytes.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cytomill {

// Reads a number of up to 8 bytes. Gives 0 if it does not lie wholly within `bytes`.
inline std::uint64_t read_unsigned(std::string_view bytes, std::uint64_t offset, std::size_t size,
                                   bool big_endian = false) {
  std::uint64_t number = 0;
  if (offset > bytes.size() || size > bytes.size() - offset) return number;
  for (std::size_t i = 0; i < size; ++i) {
    number =
        number << 8 | static_cast<unsigned char>(bytes[offset + (big_endian ? i : size - 1 - i)]);
  }
  return number;
}

// Item `index` of a row of numbers of up to 32 bits, which are packed from the highest bit of each
// byte down.
inline std::uint64_t read_packed(const char* row, std::size_t index, std::uint8_t bits) {
  const std::size_t end = (index + 1) * bits;
  std::uint64_t window = 0;
  for (std::size_t byte = index * bits / 8; byte * 8 < end; ++byte) {
    window = window << 8 | static_cast<unsigned char>(row[byte]);
  }
  return window >> (8 - end % 8) % 8 & ~(~std::uint64_t{0} << bits % 64);
}

}  // namespace cytomill
