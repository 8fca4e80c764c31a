#pragma once

// The container of a BigTIFF file. libtiff writes one image at a time, from one thread, whereas the
// tiles of all a pyramid's levels come at once.

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace cytomill {

// One image's tags.
class TiffDirectory {
 public:
  void set_shorts(std::uint16_t tag, std::span<const std::uint16_t> values);
  void set_short(std::uint16_t tag, std::uint16_t value) { set_shorts(tag, {&value, 1}); }
  void set_long(std::uint16_t tag, std::uint32_t value);
  void set_offsets(std::uint16_t tag, std::span<const std::uint64_t> values);
  void set_fraction(std::uint16_t tag, double value);
  void set_text(std::uint16_t tag, const std::string& text);

 private:
  friend class BigTiffWriter;

  struct Entry {
    std::uint16_t type;
    std::uint64_t count;
    std::string bytes;
  };

  std::map<std::uint16_t, Entry> entries_;
};

// Failures throw std::system_error.
class BigTiffWriter {
 public:
  // The file exists, and is empty. It is not truncated, because ext4 would then write it out to the
  // disk as it is closed.
  explicit BigTiffWriter(const std::filesystem::path& file);
  BigTiffWriter(const BigTiffWriter&) = delete;
  BigTiffWriter& operator=(const BigTiffWriter&) = delete;
  ~BigTiffWriter();

  // These two return where they have put it. The first is thread-safe. `next` is the offset of the
  // directory that follows this one, or 0.
  std::uint64_t append(std::string_view bytes);
  std::uint64_t append(const TiffDirectory& directory, std::uint64_t next);
  // Writes the header, and closes the file.
  void finish(std::uint64_t first_directory);

 private:
  static constexpr std::uint64_t kHeaderBytes = 16;

  void write_at(std::uint64_t offset, std::string_view bytes) const;

  int descriptor_;
  std::atomic<std::uint64_t> size_ = kHeaderBytes;
};

}  // namespace cytomill
