#include "codec/tiff/big_tiff_writer.h"

#include <fcntl.h>
#include <tiff.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <limits>
#include <system_error>
#include <utility>

#include "core/base/file_bytes.h"
#include "core/image/shape.h"

namespace cytomill {
namespace {

static_assert(std::endian::native == std::endian::little);

[[noreturn]] void fail(int cause) {
  throw std::system_error(cause, std::generic_category(), "cannot write a result");
}

template <class Number>
std::string bytes_of(std::span<const Number> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

template <class Number>
std::string bytes_of(Number number) {
  return bytes_of(std::span<const Number>(&number, 1));
}

}  // namespace

void TiffDirectory::set_shorts(std::uint16_t tag, std::span<const std::uint16_t> values) {
  entries_[tag] = {TIFF_SHORT, values.size(), bytes_of(values)};
}

void TiffDirectory::set_long(std::uint16_t tag, std::uint32_t value) {
  entries_[tag] = {TIFF_LONG, 1, bytes_of(value)};
}

void TiffDirectory::set_offsets(std::uint16_t tag, std::span<const std::uint64_t> values) {
  const std::uint16_t type = tag == TIFFTAG_SUBIFD ? TIFF_IFD8 : TIFF_LONG8;
  entries_[tag] = {type, values.size(), bytes_of(values)};
}

// The denominator is the largest power of two that leaves the numerator room.
void TiffDirectory::set_fraction(std::uint16_t tag, double value) {
  constexpr double kMost = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t denominator = 1U << 31;
  while (denominator > 1 && value * denominator > kMost) denominator /= 2;
  const auto numerator =
      static_cast<std::uint32_t>(std::min(std::round(value * denominator), kMost));
  entries_[tag] = {TIFF_RATIONAL, 1, bytes_of(numerator) + bytes_of(denominator)};
}

void TiffDirectory::set_text(std::uint16_t tag, const std::string& text) {
  entries_[tag] = {TIFF_ASCII, text.size() + 1, text + '\0'};
}

BigTiffWriter::BigTiffWriter(const std::filesystem::path& file)
    : descriptor_(open(file.c_str(), O_WRONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail(errno);
}

BigTiffWriter::~BigTiffWriter() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::uint64_t BigTiffWriter::append(std::string_view bytes) {
  // Directories and their values must start at even offsets.
  const std::uint64_t offset = size_.fetch_add(round_up<std::uint64_t>(bytes.size(), 2));
  write_at(offset, bytes);
  return offset;
}

std::uint64_t BigTiffWriter::append(const TiffDirectory& directory, std::uint64_t next) {
  constexpr std::size_t kInlineBytes = 8;
  std::string bytes = bytes_of<std::uint64_t>(directory.entries_.size());
  for (const auto& [tag, entry] : directory.entries_) {
    std::string value =
        entry.bytes.size() > kInlineBytes ? bytes_of(append(entry.bytes)) : entry.bytes;
    value.resize(kInlineBytes);
    bytes += bytes_of(tag) + bytes_of(entry.type) + bytes_of(entry.count) + value;
  }
  return append(bytes + bytes_of(next));
}

void BigTiffWriter::finish(std::uint64_t first_directory) {
  constexpr std::array<std::uint16_t, 4> kStart = {TIFF_LITTLEENDIAN, TIFF_VERSION_BIG,
                                                   sizeof(first_directory), 0};
  write_at(0, bytes_of(std::span<const std::uint16_t>(kStart)) + bytes_of(first_directory));
  if (close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void BigTiffWriter::write_at(std::uint64_t offset, std::string_view bytes) const {
  if (const int cause = cytomill::write_at(descriptor_, offset, std::as_bytes(std::span(bytes))))
    fail(cause);
}

}  // namespace cytomill
