#include "codec/tiff/file.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <new>
#include <unordered_set>

#include "codec/header_limit.h"
#include "codec/jpeg/jpeg.h"
#include "core/base/refuse.h"

namespace cytomill {

// libtiff keeps a copy of each tag's data, and every tag may list the same large part of the file.
template <class Call>
void TiffFile::read_directory(std::uint64_t offset, const Call& call) {
  constexpr std::size_t kLeastTagBytes = 12;
  const std::uint64_t tags = bytes_.number(offset, bytes_.count_bytes());
  // More than the file has room for is damage, which libtiff reports at once.
  if (tags > TiffTags::kMost && tags <= size() / kLeastTagBytes) {
    refuse("a page of the TIFF file has {} tags; the limit is {}", tags, TiffTags::kMost);
  }
  if (is_lsm_) mend_lsm_bits(offset);
  tag_allowance_ = kMaxHeaderBytes;
  const bool succeeded = call();
  tag_allowance_.reset();
  patch_ = {};
  if (!succeeded) fail();
}

// An LSM file of two channels keeps their depths at an offset, although TIFF puts two such numbers
// in the directory itself.
void TiffFile::mend_lsm_bits(std::uint64_t directory) {
  const auto bits = TiffTags(bytes_, directory).find(TIFFTAG_BITSPERSAMPLE);
  if (bits && bits->count == 2 &&
      bytes_.number(bits->field, 2) != bytes_.number(bits->field + 2, 2)) {
    patch_ = {bits->field, bytes_.part(bytes_.number(bits->field, 4), 4)};
  }
}

TiffFile::TiffFile(std::string_view bytes)
    : bytes_(bytes), is_lsm_(TiffTags(bytes_, bytes_.first_directory()).has(kLsmInfoTag)) {
  // libtiff's own buffers hold parts of the file, or a row of a tile or strip.
  constexpr tmsize_t kSpareBytes = tmsize_t{64} << 20;
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 4 * std::ssize(bytes) + kSpareBytes);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  // m: no mapping, so that every read comes through read(). O: strips' offsets load when needed.
  read_directory(bytes_.first_directory(), [&] {
    tiff_.reset(TIFFClientOpenExt(
        "file", "rmO", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t file) -> toff_t { return static_cast<TiffFile*>(file)->size(); }, nullptr,
        nullptr, options.get()));
    return tiff_ != nullptr;
  });
  list_directories();
}

// libtiff would count a million directories before it stopped, on a thread that must not be held
// up.
void TiffFile::list_directories() {
  std::unordered_set<std::uint64_t> seen;
  for (std::uint64_t at = TIFFCurrentDirOffset(get()); at != 0;) {
    const std::uint64_t entries = bytes_.number(at, bytes_.count_bytes());
    breaks_off_ = entries == 0 ||
                  entries > (size() - at - bytes_.count_bytes()) / bytes_.entry_bytes() ||
                  !seen.insert(at).second;
    if (breaks_off_) return;
    if (directories_.size() == kMaxDirectories) {
      refuse("the TIFF file has more pages than the limit of {}", kMaxDirectories);
    }
    directories_.push_back(at);
    at = bytes_.number(bytes_.link_of(at), bytes_.offset_bytes());
  }
}

void TiffFile::open_directory_at(std::uint64_t offset) {
  complaint_ = {};
  if (offset == TIFFCurrentDirOffset(get())) return;
  read_directory(offset, [&] { return TIFFSetSubDirectory(get(), offset) != 0; });
}

void TiffFile::refuse_as_truncated() {
  refuse("the TIFF file is truncated: it stops before the data that it lists");
}

void TiffFile::fail() const {
  if (ran_out_) refuse_as_truncated();
  refuse("the TIFF file is malformed: {}",
         complaint_[0] != '\0' ? complaint_.data() : "libtiff cannot decode it");
}

tmsize_t TiffFile::read(thandle_t file, void* buffer, tmsize_t size) {
  auto& self = *static_cast<TiffFile*>(file);
  const std::string_view part = self.bytes_.part(self.position_, size);
  if (self.tag_allowance_) {
    if (part.size() > *self.tag_allowance_) {
      self.skipped_tags_ = true;
      return 0;
    }
    *self.tag_allowance_ -= part.size();
  }
  std::memcpy(buffer, part.data(), part.size());
  if (const std::uint64_t at = self.patch_.offset - self.position_; at < part.size()) {
    self.patch_.bytes.copy(static_cast<char*>(buffer) + at, part.size() - at);
  }
  self.position_ += part.size();
  if (std::ssize(part) < size) self.ran_out_ = true;
  return std::ssize(part);
}

toff_t TiffFile::seek(thandle_t file, toff_t offset, int origin) {
  auto& self = *static_cast<TiffFile*>(file);
  if (origin == SEEK_CUR) offset += self.position_;
  if (origin == SEEK_END) offset += self.size();
  return self.position_ = offset;
}

// Some scanners pad a JPEG scan with zeros, which libjpeg counts in a warning as it reaches the
// end. libtiff passes on only the first warning, so zeros in place of later markers look the same.
bool TiffFile::complains_of_padding(std::string_view jpeg) const {
  constexpr std::string_view kStart = "Corrupt JPEG data: ";
  const std::string_view complaint = complaint_.data();
  if (!complaint.starts_with(kStart) ||
      !complaint.ends_with(" extraneous bytes before marker 0xd9"))
    return false;
  std::size_t count = 0;
  std::from_chars(complaint.data() + kStart.size(), complaint.data() + complaint.size(), count);
  const std::string_view scan = jpeg.substr(0, jpeg.rfind("\xFF\xD9"));
  return count > 0 && scan.find_last_not_of('\0') + count < scan.size() && has_one_whole_scan(jpeg);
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
