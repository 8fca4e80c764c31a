#include "codec/tiff_file.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <new>
#include <unordered_set>

#include "codec/bytes.h"
#include "codec/header_limit.h"
#include "core/refuse.h"

namespace cytomill {

// libtiff keeps a copy of each tag's data, and every tag may list the same large part of the file.
template <class Call>
void TiffFile::read_directory(std::uint64_t offset, const Call& call) {
  constexpr std::size_t kLeastTagBytes = 12;
  const std::uint64_t tags = number(offset, is_big() ? 8 : 2);
  // More than the file has room for is damage, which libtiff reports at once.
  if (tags > kMaxTags && tags <= bytes_.size() / kLeastTagBytes) {
    refuse("a page of the TIFF file has {} tags; the limit is {}", tags, kMaxTags);
  }
  tag_allowance_ = kMaxHeaderBytes;
  const bool succeeded = call();
  tag_allowance_.reset();
  if (!succeeded) fail();
}

TiffFile::TiffFile(std::string_view bytes) : bytes_(bytes) {
  // libtiff's own buffers hold parts of the file, or a row of a tile or strip.
  constexpr tmsize_t kSpareBytes = tmsize_t{64} << 20;
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 4 * std::ssize(bytes) + kSpareBytes);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  // m: no mapping, so that every read comes through read(). O: strips' offsets load when needed.
  read_directory(is_big() ? number(8, 8) : number(4, 4), [&] {
    tiff_.reset(TIFFClientOpenExt(
        "file", "rmO", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t file) -> toff_t { return static_cast<TiffFile*>(file)->bytes_.size(); },
        nullptr, nullptr, options.get()));
    return tiff_ != nullptr;
  });
  list_directories();
}

bool TiffFile::is_big() const {
  return number(2, 2) == TIFF_VERSION_BIG;
}

std::uint64_t TiffFile::number(std::uint64_t offset, std::size_t size) const {
  return read_unsigned(bytes_, offset, size, bytes_.starts_with("MM"));
}

// libtiff would count a million directories before it stopped, on a thread that must not be held
// up.
void TiffFile::list_directories() {
  const std::size_t count_bytes = is_big() ? 8 : 2;
  const std::size_t entry_bytes = is_big() ? 20 : 12;
  const std::size_t offset_bytes = is_big() ? 8 : 4;
  std::unordered_set<std::uint64_t> seen;
  for (std::uint64_t at = TIFFCurrentDirOffset(get()); at != 0;) {
    const std::uint64_t entries = number(at, count_bytes);
    breaks_off_ = entries == 0 || entries > (bytes_.size() - at - count_bytes) / entry_bytes ||
                  !seen.insert(at).second;
    if (breaks_off_) return;
    if (directories_.size() == kMaxDirectories) {
      refuse("the TIFF file has more pages than the limit of {}", kMaxDirectories);
    }
    directories_.push_back(at);
    at = number(at + count_bytes + entries * entry_bytes, offset_bytes);
  }
}

void TiffFile::open_directory_at(std::uint64_t offset) {
  complaint_ = {};
  if (offset == TIFFCurrentDirOffset(get())) return;
  read_directory(offset, [&] { return TIFFSetSubDirectory(get(), offset) != 0; });
}

void TiffFile::fail() const {
  if (ran_out_) refuse("the TIFF file is truncated: it stops before the data that it lists");
  refuse("the TIFF file is malformed: {}",
         complaint_[0] != '\0' ? complaint_.data() : "libtiff cannot decode it");
}

tmsize_t TiffFile::read(thandle_t file, void* buffer, tmsize_t size) {
  auto& self = *static_cast<TiffFile*>(file);
  const std::string_view part =
      self.bytes_.substr(std::min<std::uint64_t>(self.position_, self.bytes_.size()), size);
  if (self.tag_allowance_) {
    if (part.size() > *self.tag_allowance_) {
      self.skipped_tags_ = true;
      return 0;
    }
    *self.tag_allowance_ -= part.size();
  }
  std::memcpy(buffer, part.data(), part.size());
  self.position_ += part.size();
  if (std::ssize(part) < size) self.ran_out_ = true;
  return std::ssize(part);
}

toff_t TiffFile::seek(thandle_t file, toff_t offset, int origin) {
  auto& self = *static_cast<TiffFile*>(file);
  if (origin == SEEK_CUR) offset += self.position_;
  if (origin == SEEK_END) offset += self.bytes_.size();
  return self.position_ = offset;
}

// Returning 1 keeps libtiff from also printing the message.
int TiffFile::on_error(TIFF*, void* file, const char*, const char* format, va_list values) {
  auto& complaint = static_cast<TiffFile*>(file)->complaint_;
  if (complaint[0] == '\0') std::vsnprintf(complaint.data(), complaint.size(), format, values);
  return 1;
}

// These decoders only warn of damaged data, and then make pixels up. Other warnings are harmless.
int TiffFile::on_warning(TIFF* tiff, void* file, const char* module, const char* format,
                         va_list values) {
  const std::string_view source = module != nullptr ? module : "";
  if (source == "JPEGLib" || source.starts_with("Fax"))
    on_error(tiff, file, module, format, values);
  return 1;
}

}  // namespace cytomill
