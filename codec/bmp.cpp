#include "codec/bmp.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "codec/bytes.h"
#include "codec/palette.h"
#include "core/base/refuse.h"

namespace cytomill {
namespace {

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::size_t kOldInfoBytes = 12;
constexpr std::size_t kInfoBytes = 40;

// The numbers are the format's own.
constexpr std::uint64_t kUncompressed = 0;
constexpr std::uint64_t kRunsOf8Bits = 1;
constexpr std::uint64_t kRunsOf4Bits = 2;
constexpr std::uint64_t kBitFields = 3;
constexpr std::uint64_t kBitFieldsWithAlpha = 6;

[[noreturn]] void refuse_truncated() {
  refuse("the BMP file is truncated: it stops before its last pixel");
}

class BmpReader {
 public:
  BmpReader(std::string_view bytes, bool as_labels) : bytes_(bytes), as_labels_(as_labels) {
    const std::size_t info_bytes = number(kFileHeaderBytes, 4);
    const bool is_old = info_bytes == kOldInfoBytes;
    if (!is_old && info_bytes < kInfoBytes) {
      refuse("the BMP file is malformed: its header has {} bytes", info_bytes);
    }
    read_size(is_old);
    start_ = number(10, 4);
    bits_ = static_cast<int>(number(is_old ? 24 : 28, 2));
    compression_ = is_old ? kUncompressed : number(30, 4);
    check_layout();
    if (start_ < kFileHeaderBytes + info_bytes) {
      refuse("the BMP file is malformed: its pixels start inside its header");
    }
    if (bits_ <= 8) {
      read_palette(kFileHeaderBytes + info_bytes, is_old ? 3 : 4);
      shape_.channels = as_labels ? 1 : palette_.channels();
    } else {
      read_masks();
    }
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] bool can_be_labels() const { return bits_ <= 8 && palette_.can_be_labels(bits_); }

  // Before any memory is set aside for the pixels.
  void check_length() const {
    if (start_ >= bytes_.size()) refuse_truncated();
    if (has_runs()) return;
    // The last row's padding is often left out.
    const auto last_row = divide_up<std::size_t>(std::size_t{1} * shape_.width * bits_, 8);
    if (bytes_.size() - start_ < stride() * (shape_.height - 1) + last_row) refuse_truncated();
  }

  void read_pixels(Image& image) const {
    if (has_runs()) {
      read_runs(image);
      return;
    }
    for (int y = 0; y < shape_.height; ++y) {
      read_row(bytes_.data() + start_ + y * stride(), row_of(image, y));
    }
  }

 private:
  [[nodiscard]] std::uint64_t number(std::size_t offset, std::size_t size) const {
    if (offset + size > bytes_.size()) refuse_truncated();
    return read_unsigned(bytes_, offset, size);
  }

  [[nodiscard]] bool has_runs() const {
    return compression_ == kRunsOf8Bits || compression_ == kRunsOf4Bits;
  }

  [[nodiscard]] std::size_t stride() const {
    return divide_up<std::size_t>(std::size_t{1} * shape_.width * bits_, 32) * 4;
  }

  [[nodiscard]] std::uint8_t* row_of(Image& image, int stored_y) const {
    return image.row<std::uint8_t>(top_down_ ? stored_y : shape_.height - 1 - stored_y);
  }

  void read_size(bool is_old) {
    const auto width = static_cast<std::int32_t>(number(18, is_old ? 2 : 4));
    const auto height = static_cast<std::int32_t>(is_old ? number(20, 2) : number(22, 4));
    if (width < 1 || height == 0 || height == std::numeric_limits<std::int32_t>::min()) {
      refuse("the BMP file is malformed: its size is {}x{}", width, height);
    }
    shape_ = {Type::kU8, width, std::abs(height), 3};
    top_down_ = height < 0;
  }

  void check_layout() const {
    const bool has_fields = compression_ == kBitFields || compression_ == kBitFieldsWithAlpha;
    const bool is_plain = compression_ == kUncompressed &&
                          std::ranges::count(std::array{1, 2, 4, 8, 16, 24, 32}, bits_) > 0;
    if (is_plain || (has_fields && (bits_ == 16 || bits_ == 32)) ||
        (compression_ == kRunsOf8Bits && bits_ == 8) ||
        (compression_ == kRunsOf4Bits && bits_ == 4)) {
      return;
    }
    refuse(
        "BMP files with {} bits a pixel and compression {} cannot be read; convert the file to PNG",
        bits_, compression_);
  }

  void read_palette(std::size_t offset, std::size_t entry_bytes) {
    const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(number(at, 1)); };
    for (int i = 0; i < 1 << bits_ && offset + entry_bytes <= start_; ++i, offset += entry_bytes) {
      palette_.add({byte(offset + 2), byte(offset + 1), byte(offset)});
    }
  }

  void read_masks() {
    masks_ =
        bits_ == 16 ? std::array{0x7C00U, 0x3E0U, 0x1FU} : std::array{0xFF0000U, 0xFF00U, 0xFFU};
    if (compression_ == kUncompressed) return;
    for (std::size_t channel = 0; channel < 3; ++channel) {
      masks_.at(channel) =
          static_cast<std::uint32_t>(number(kFileHeaderBytes + kInfoBytes + 4 * channel, 4));
    }
  }

  void put(std::uint8_t* row, int x, std::uint8_t index) const {
    if (as_labels_) {
      row[x] = palette_.label(index);
    } else {
      std::ranges::copy(palette_.colour(index), row + shape_.channels * x);
    }
  }

  void read_row(const char* from, std::uint8_t* row) const {
    const std::size_t pixel_bytes = bits_ / 8;
    for (int x = 0; x < shape_.width; ++x) {
      const char* pixel = from + x * pixel_bytes;
      if (bits_ <= 8) {
        put(row, x, read_packed(from, x, bits_));
      } else if (bits_ >= 24 && compression_ == kUncompressed) {
        std::reverse_copy(pixel, pixel + 3, row + 3 * x);
      } else {
        unmask(read_unsigned({pixel, pixel_bytes}, 0, pixel_bytes), row + 3 * x);
      }
    }
  }

  // A field of any width is scaled to 0..255, and rounded.
  void unmask(std::uint64_t pixel, std::uint8_t* rgb) const {
    for (const std::uint64_t mask : masks_) {
      *rgb++ = mask == 0 ? 0 : static_cast<std::uint8_t>(((pixel & mask) * 255 + mask / 2) / mask);
    }
  }

  // Each pair of bytes is a count and a colour, unless the count is 0. The second byte is then 0 to
  // end a row, 1 to end the image, 2 to skip ahead, or else how many pixels are spelled out.
  void read_runs(Image& image) const {
    for (int y = 0; y < shape_.height; ++y) {
      for (int x = 0; x < shape_.width; ++x) put(row_of(image, y), x, 0);
    }
    std::int64_t x = 0;
    int y = 0;
    const auto paint = [&](std::size_t offset, int count, int period) {
      for (int i = 0; i < count && x + i < shape_.width; ++i) {
        put(row_of(image, y), static_cast<int>(x + i),
            read_packed(&bytes_[offset], i % period, bits_));
      }
      x += count;
    };
    for (std::size_t at = start_; y < shape_.height; at += 2) {
      const auto count = static_cast<int>(number(at, 1));
      const auto code = static_cast<int>(number(at + 1, 1));
      if (count > 0) {
        paint(at + 1, count, 8 / bits_);
      } else if (code == 0) {
        x = 0;
        ++y;
      } else if (code == 1) {
        return;
      } else if (code == 2) {
        at += 2;
        x += static_cast<int>(number(at, 1));
        y += static_cast<int>(number(at + 1, 1));
      } else {
        const std::size_t length = divide_up(code * bits_, 16) * 2;
        if (at + 2 + length > bytes_.size()) refuse_truncated();
        paint(at + 2, code, code);
        at += length;
      }
    }
  }

  std::string_view bytes_;
  bool as_labels_;
  Shape shape_;
  bool top_down_ = false;
  std::size_t start_ = 0;
  int bits_ = 0;
  std::uint64_t compression_ = kUncompressed;
  Palette palette_;
  std::array<std::uint32_t, 3> masks_{};
};

}  // namespace

Source inspect_bmp(std::string_view bytes) {
  const BmpReader reader(bytes, false);
  return {.format = Format::kBmp,
          .shape = reader.shape(),
          .bytes = bytes,
          .can_be_labels = reader.can_be_labels()};
}

Image decode_bmp(std::string_view bytes, bool as_labels, std::pmr::memory_resource* memory) {
  const BmpReader reader(bytes, as_labels);
  reader.check_length();
  Image image(reader.shape(), memory);
  reader.read_pixels(image);
  return image;
}

}  // namespace cytomill
