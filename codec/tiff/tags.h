#pragma once

// Reads a directory's tags straight from the file's bytes. libtiff takes too long to open each of
// thousands of directories, and misreads the tags that LSM and MetaMorph files bend.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace cytomill {

// The numbers in a TIFF file, in its byte order.
class TiffBytes {
 public:
  explicit TiffBytes(std::string_view bytes);

  [[nodiscard]] std::string_view all() const { return bytes_; }
  // That range of bytes, cut short if the file ends first.
  [[nodiscard]] std::string_view part(std::uint64_t offset, std::uint64_t size) const;
  // The number at an offset, or 0 if it does not lie within the file.
  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::size_t size) const;
  // A fraction of two 32-bit numbers. 0 if it has no denominator.
  [[nodiscard]] double rational(std::uint64_t offset) const;

  // The widths of a directory's parts, which are greater in BigTIFF.
  [[nodiscard]] std::size_t count_bytes() const { return is_big_ ? 8 : 2; }
  [[nodiscard]] std::size_t entry_bytes() const { return is_big_ ? 20 : 12; }
  [[nodiscard]] std::size_t offset_bytes() const { return is_big_ ? 8 : 4; }

  [[nodiscard]] std::uint64_t first_directory() const {
    return number(offset_bytes(), offset_bytes());
  }
  // Where a directory keeps the offset of the next.
  [[nodiscard]] std::uint64_t link_of(std::uint64_t directory) const {
    return directory + count_bytes() + number(directory, count_bytes()) * entry_bytes();
  }

 private:
  std::string_view bytes_;
  bool is_big_endian_;
  bool is_big_;
};

class TiffTags {
 public:
  // The most tags in a directory. libtiff's time grows with the square of their number.
  static constexpr std::size_t kMost = 512;
  // Tags are sorted, so those that describe the pixels are among this many.
  static constexpr std::size_t kLeading = 48;

  struct Entry {
    std::uint64_t count;
    std::size_t value_bytes;
    std::uint64_t field;   // Where the directory keeps the values, or else their offset.
    std::uint64_t values;  // The offset of the values themselves.
  };

  // Looks at no more than the first `most` tags of the directory at that offset.
  TiffTags(const TiffBytes& bytes, std::uint64_t directory, std::size_t most = kMost);

  [[nodiscard]] const TiffBytes& bytes() const { return bytes_; }
  [[nodiscard]] std::optional<Entry> find(std::uint16_t tag) const;
  [[nodiscard]] bool has(std::uint16_t tag) const { return find(tag).has_value(); }
  // One of a tag's whole numbers.
  [[nodiscard]] std::uint64_t number(std::uint16_t tag, std::uint64_t fallback,
                                     std::uint64_t index = 0) const;
  // Up to `most` bytes of a tag's text, without its terminator. Empty if there is no such tag.
  [[nodiscard]] std::string_view text(std::uint16_t tag, std::size_t most) const;

 private:
  TiffBytes bytes_;
  std::uint64_t first_entry_;
  std::size_t count_;
  std::array<std::uint16_t, kMost> tags_;
};

}  // namespace cytomill
