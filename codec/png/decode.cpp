#include <png.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <new>
#include <optional>
#include <span>

#include "codec/bytes.h"
#include "codec/exif.h"
#include "codec/header_limit.h"
#include "codec/palette.h"
#include "codec/png/plain_rows.h"
#include "codec/png/png.h"
#include "core/base/cancellation.h"
#include "core/base/refuse.h"

namespace cytomill {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  // Reads up to the pixel data, and returns the stored shape.
  Shape read_header() {
    if (info_ == nullptr) throw std::bad_alloc();
    guard([&] {
      png_set_read_fn(png_, this, read);
      // The caller checks the size, and its message names the limit.
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // Text and colour profiles are skipped, not inflated.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                  reinterpret_cast<png_const_bytep>("eXIf"), 1);
      png_read_info(png_, info_);
    });
    allowance_ = kUnlimited;
    const int kind = png_get_color_type(png_, info_);
    if (kind == PNG_COLOR_TYPE_PALETTE) read_palette();
    const int channels = (kind & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1;
    return {png_get_bit_depth(png_, info_) == 16 ? Type::kU16 : Type::kU8,
            static_cast<int>(png_get_image_width(png_, info_)),
            static_cast<int>(png_get_image_height(png_, info_)),
            palette_ ? palette_->channels() : channels};
  }

  [[nodiscard]] bool can_be_labels() const {
    const int bits = png_get_bit_depth(png_, info_);
    if (palette_) return palette_->can_be_labels(bits);
    return bits > 1 && (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) == 0;
  }

  [[nodiscard]] int orientation() const {
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) == 0) return 1;
    return exif_orientation({reinterpret_cast<const char*>(exif), size});
  }

  [[nodiscard]] std::uint64_t scratch_bytes(const Shape& shape) const {
    // libpng holds two rows of up to 16-bit RGBA, and puts an interlaced file together in the
    // result.
    return std::max(
        std::uint64_t{16} * shape.width,
        has_plain_rows() ? plain_rows_scratch_bytes(shape, png_get_channels(png_, info_)) : 0);
  }

  void read_pixels(Image& image, bool as_labels) {
    // libpng has read the first IDAT chunk's length and type.
    const std::string_view chunks(unread_.data() - 8, unread_.size() + 8);
    const bool reads_indices = palette_ && image.channels() == 1;
    const bool is_plain = has_plain_rows() && (!palette_ || reads_indices);
    if (!is_plain || !read_plain_rows(chunks, png_get_channels(png_, info_), image))
      read_rows(image, as_labels || reads_indices);
    if (reads_indices && palette_) look_up(*palette_, as_labels, image);
  }

 private:
  static constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

  [[nodiscard]] bool has_plain_rows() const {
    return png_get_interlace_type(png_, info_) == PNG_INTERLACE_NONE &&
           png_get_bit_depth(png_, info_) >= 8;
  }

  void read_rows(Image& image, bool keeps_numbers) {
    rows_left_ = stored_rows(image.shape());
    guard([&] {
      (keeps_numbers ? png_set_packing : png_set_expand)(png_);
      png_set_strip_alpha(png_);
      png_set_swap(png_);
      png_set_read_user_transform_fn(png_, count_row);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      if (png_get_rowbytes(png_, info_) != image.shape().row_bytes()) {
        png_error(png_, "unexpected row size");
      }
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < image.height(); ++y) {
          cancellation_point(image.width());
          png_read_row(png_, image.row<png_byte>(y), nullptr);
        }
      }
      allowance_ = kUnlimited;
      png_read_end(png_, nullptr);
    });
  }

  void read_palette() {
    png_colorp colours = nullptr;
    int count = 0;
    png_get_PLTE(png_, info_, &colours, &count);
    Palette& palette = palette_.emplace();
    for (const png_color& colour : std::span(colours, count))
      palette.add({colour.red, colour.green, colour.blue});
  }

  static void look_up(const Palette& palette, bool as_labels, Image& indices) {
    std::array<png_byte, Palette::kMostColours> values{};
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = as_labels ? palette.label(i) : palette.colour(i)[0];
    for (int y = 0; y < indices.height(); ++y) {
      for (png_byte& pixel : std::span(indices.row<png_byte>(y), indices.width()))
        pixel = values[pixel];
    }
  }

  [[nodiscard]] int stored_rows(const Shape& shape) const {
    if (png_get_interlace_type(png_, info_) == PNG_INTERLACE_NONE) return shape.height;
    int rows = 0;
    for (int pass = 0; pass < PNG_INTERLACE_ADAM7_PASSES; ++pass) {
      if (PNG_PASS_COLS(shape.width, pass) > 0) rows += PNG_PASS_ROWS(shape.height, pass);
    }
    return rows;
  }

  // libpng inflates whatever follows the last row, which may grow a thousandfold.
  static void count_row(png_structp png, png_row_infop /*layout*/, png_bytep /*row*/) {
    constexpr std::size_t kMaxSurplusBytes = 16 << 10;
    auto& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
    if (--reader.rows_left_ > 0) return;
    reader.allowance_ = kMaxSurplusBytes;
    reader.has_every_row_ = true;
  }

  // A failure leaves `calls` by longjmp, so nothing in it may need a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      if (truncated_) refuse("the PNG file is truncated: it stops before its last chunk");
      if (overdrawn_ && !has_every_row_) {
        refuse("the PNG file has more metadata than the limit of {} MiB", kMaxHeaderMiB);
      }
      refuse("the PNG file is malformed: {}", message_.data());
    }
    calls();
  }

  void demand(std::size_t count) {
    truncated_ = count > unread_.size();
    if (truncated_) png_error(png_, "truncated");
    overdrawn_ = count > allowance_;
    if (overdrawn_) png_error(png_, "it has far more data than its pixels need");
  }

  static void read(png_structp png, png_bytep destination, std::size_t count) {
    auto& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
    reader.demand(count);
    // libpng allocates some chunks whole, at whatever length they claim.
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0 && reader.unread_.substr(4, 4) != "IDAT") {
      reader.demand(read_unsigned(reader.unread_, 0, 4, true));
    }
    reader.allowance_ -= count;
    std::memcpy(destination, reader.unread_.data(), count);
    reader.unread_.remove_prefix(count);
  }

  static void on_error(png_structp png, png_const_charp message) {
    auto& copy = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::string_view(message).copy(copy.data(), copy.size() - 1);
    png_longjmp(png, 1);
  }

  // libpng only warns where the checksum of the pixels or of their orientation fails. All else that
  // it warns of leaves them intact.
  static void on_warning(png_structp png, png_const_charp message) {
    const std::string_view text = message;
    if (text.ends_with("incorrect data check") || text.ends_with("ADLER32 checksum mismatch") ||
        text == "eXIf: CRC error") {
      png_error(png, message);
    }
  }

  std::optional<Palette> palette_;
  std::string_view unread_;
  std::size_t allowance_ = kMaxHeaderBytes;  // How much more libpng may read.
  int rows_left_ = 0;
  bool has_every_row_ = false;
  bool truncated_ = false;
  bool overdrawn_ = false;
  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

}  // namespace

Source inspect_png(std::string_view bytes) {
  PngReader reader(bytes);
  const Shape shape = reader.read_header();
  return {.format = Format::kPng,
          .shape = shape,
          .orientation = reader.orientation(),
          .bytes = bytes,
          .can_be_labels = reader.can_be_labels()};
}

std::uint64_t png_scratch_bytes(std::string_view bytes) {
  PngReader reader(bytes);
  return reader.scratch_bytes(reader.read_header());
}

Image decode_png(std::string_view bytes, bool as_labels, std::pmr::memory_resource* memory) {
  PngReader reader(bytes);
  const Shape shape = reader.read_header();
  Image image(as_labels ? shape.plane(shape.type) : shape, memory);
  reader.read_pixels(image, as_labels);
  return image;
}

}  // namespace cytomill
