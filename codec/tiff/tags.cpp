#include "codec/tiff/tags.h"

#include <tiffio.h>

#include <algorithm>
#include <span>

#include "codec/bytes.h"

namespace cytomill {

TiffBytes::TiffBytes(std::string_view bytes)
    : bytes_(bytes),
      is_big_endian_(bytes.starts_with("MM")),
      is_big_(number(2, 2) == TIFF_VERSION_BIG) {}

std::string_view TiffBytes::part(std::uint64_t offset, std::uint64_t size) const {
  return bytes_.substr(std::min<std::uint64_t>(offset, bytes_.size()), size);
}

std::uint64_t TiffBytes::number(std::uint64_t offset, std::size_t size) const {
  return read_unsigned(bytes_, offset, size, is_big_endian_);
}

double TiffBytes::rational(std::uint64_t offset) const {
  const auto denominator = static_cast<double>(number(offset + 4, 4));
  return denominator > 0 ? static_cast<double>(number(offset, 4)) / denominator : 0;
}

// NOLINTNEXTLINE(*-member-init): only the first `count_` tags are ever read.
TiffTags::TiffTags(const TiffBytes& bytes, std::uint64_t directory, std::size_t most)
    : bytes_(bytes),
      first_entry_(directory + bytes.count_bytes()),
      count_(std::min<std::uint64_t>({bytes.number(directory, bytes.count_bytes()), most, kMost})) {
  for (std::size_t i = 0; i < count_; ++i) {
    tags_[i] = static_cast<std::uint16_t>(bytes.number(first_entry_ + i * bytes.entry_bytes(), 2));
  }
}

std::optional<TiffTags::Entry> TiffTags::find(std::uint16_t tag) const {
  const std::span tags(tags_.data(), count_);
  const auto found = std::ranges::find(tags, tag);
  if (found == tags.end()) return std::nullopt;
  const std::uint64_t start = first_entry_ + (found - tags.begin()) * bytes_.entry_bytes();
  const std::uint64_t type = bytes_.number(start + 2, 2);
  const std::size_t width = bytes_.offset_bytes();
  const std::size_t value_bytes =
      type <= TIFF_IFD8 ? TIFFDataWidth(static_cast<TIFFDataType>(type)) : 0;
  if (value_bytes == 0) return std::nullopt;
  Entry entry{bytes_.number(start + 4, width), value_bytes, start + 4 + width, start + 4 + width};
  if (entry.count > width / value_bytes) entry.values = bytes_.number(entry.field, width);
  return entry;
}

std::uint64_t TiffTags::number(std::uint16_t tag, std::uint64_t fallback,
                               std::uint64_t index) const {
  const std::optional<Entry> entry = find(tag);
  if (!entry || index >= entry->count) return fallback;
  return bytes_.number(entry->values + index * entry->value_bytes, entry->value_bytes);
}

std::string_view TiffTags::text(std::uint16_t tag, std::size_t most) const {
  const std::optional<Entry> entry = find(tag);
  if (!entry) return {};
  const std::string_view text =
      bytes_.part(entry->values, std::min<std::uint64_t>(entry->count, most));
  return text.substr(0, text.find('\0'));
}

}  // namespace cytomill
