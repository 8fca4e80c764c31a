#pragma once

// The wrapper around libtiff.

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "codec/tiff/tags.h"
#include "core/image/shape.h"

namespace cytomill {

// Zeiss's CZ_LSMINFO, which an LSM file's first directory has.
inline constexpr std::uint16_t kLsmInfoTag = 34412;

// libtiff on a file in memory, with its complaints turned into refusals.
class TiffFile {
 public:
  static constexpr std::size_t kMaxDirectories = 65535;

  // Opens the first directory.
  explicit TiffFile(std::string_view bytes);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  [[nodiscard]] int directories() const { return static_cast<int>(directories_.size()); }
  // Whether the list of directories leads out of the file, or back into itself.
  [[nodiscard]] bool breaks_off() const { return breaks_off_; }
  [[nodiscard]] std::uint64_t directory_offset(int index) const { return directories_.at(index); }
  void open_directory(int index) { open_directory_at(directory_offset(index)); }
  // Opens the directory at an offset, which may be a SubIFD.
  void open_directory_at(std::uint64_t offset);
  // Whether an opened directory's tags came to more than kMaxHeaderBytes, so that some were
  // skipped.
  [[nodiscard]] bool skipped_tags() const { return skipped_tags_; }
  [[nodiscard]] const TiffBytes& bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.all().size(); }
  // The open directory's tags as they are stored, whatever libtiff has been told since.
  [[nodiscard]] TiffTags stored_tags() const { return {bytes_, TIFFCurrentDirOffset(get())}; }

  // A tag of one value, in the type that libtiff gives it.
  template <class Value>
  [[nodiscard]] Value tag(ttag_t id, Value fallback) const {
    TIFFGetField(get(), id, &fallback);
    return fallback;
  }

  // Runs a call that decodes pixels and says whether it succeeded. Damage that libtiff only
  // reports, and then carries on past, is refused too. `jpeg` is the stream that the call
  // decodes, if it is JPEG.
  template <class Call>
  void decode(const Call& call, std::string_view jpeg = {}) {
    complaint_ = {};
    ran_out_ = false;
    const bool succeeded = call();
    if (!succeeded || (complaint_[0] != '\0' && !complains_of_padding(jpeg))) fail();
  }

  [[noreturn]] static void refuse_as_truncated();

 private:
  static tmsize_t read(thandle_t file, void* buffer, tmsize_t size);
  static toff_t seek(thandle_t file, toff_t offset, int origin);
  static int on_error(TIFF*, void* file, const char* module, const char* format, va_list values);
  static int on_warning(TIFF*, void* file, const char* module, const char* format, va_list values);

  template <class Call>
  void read_directory(std::uint64_t offset, const Call& call);
  void mend_lsm_bits(std::uint64_t directory);
  void list_directories();
  [[nodiscard]] bool complains_of_padding(std::string_view jpeg) const;
  [[noreturn]] void fail() const;

  // Bytes that libtiff sees in place of those at an offset.
  struct Patch {
    std::uint64_t offset = 0;
    std::string_view bytes{};
  };

  TiffBytes bytes_;
  bool is_lsm_;
  Patch patch_;
  std::uint64_t position_ = 0;
  bool ran_out_ = false;
  std::optional<std::size_t> tag_allowance_;  // While libtiff reads a directory.
  bool skipped_tags_ = false;
  std::array<char, 200> complaint_{};
  std::vector<std::uint64_t> directories_;  // Their offsets.
  bool breaks_off_ = false;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace cytomill
