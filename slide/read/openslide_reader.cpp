#include "slide/read/openslide_reader.h"

#include <openslide.h>
#include <tiffio.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "codec/header_limit.h"
#include "codec/pixel_size.h"
#include "core/base/refuse.h"

namespace cytomill::slide {
namespace {

using Handle = std::unique_ptr<openslide_t, void (*)(openslide_t*)>;

// Under OpenSlide, its lines would go to the log as plain text, and every failure has a message of
// its own.
void silence_libtiff() {
  static std::once_flag once;
  std::call_once(once, [] {
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler(nullptr);
  });
}

// An error is permanent, and reads then give zeros.
void check(openslide_t* slide, const std::filesystem::path& file) {
  const char* error = slide != nullptr ? openslide_get_error(slide) : "its format is not known";
  if (error == nullptr) return;
  std::string cause = error;
  if (const std::size_t at = cause.find(file.native()); at != std::string::npos) {
    cause.replace(at, file.native().size(), "the file");
  }
  // It may quote the file's own bytes.
  std::ranges::replace_if(cause, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  refuse("the slide is truncated or malformed: {}", cause.substr(0, 200));
}

double number_of(openslide_t* slide, const std::string& property) {
  const char* text = openslide_get_property_value(slide, property.c_str());
  const std::string_view digits = text != nullptr ? text : "";
  double number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

Shape shape_of(openslide_t* slide, int level) {
  // OpenSlide ends the process if it cannot allocate a tile.
  constexpr double kMostTilePixels = 64 << 20;
  std::int64_t width = 0;
  std::int64_t height = 0;
  openslide_get_level_dimensions(slide, level, &width, &height);
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide) {
    refuse("level {} of the slide is {}x{}; the limit is {} pixels a side", level, width, height,
           kMaxSide);
  }
  const std::string tile = fmt::format("openslide.level[{}].tile-", level);
  if (number_of(slide, tile + "width") * number_of(slide, tile + "height") > kMostTilePixels) {
    refuse("the slide's tiles have more than the limit of {} pixels", kMostTilePixels);
  }
  return {Type::kU8, static_cast<int>(width), static_cast<int>(height), 3};
}

Source source_of(openslide_t* slide) {
  Source source{.shape = shape_of(slide, 0), .bytes = {}};
  set_pixel_size({number_of(slide, OPENSLIDE_PROPERTY_NAME_MPP_X),
                  number_of(slide, OPENSLIDE_PROPERTY_NAME_MPP_Y)},
                 source);
  return source;
}

class OpenSlide final : public Slide {
 public:
  OpenSlide(Handle handle, std::filesystem::path file, const std::string& vendor)
      : Slide({vendor, "openslide", source_of(handle.get())}),
        handle_(std::move(handle)),
        file_(std::move(file)) {
    for (int level = 0; level < openslide_get_level_count(handle_.get()); ++level) {
      add_stored_level(shape_of(handle_.get(), level));
    }
    const char* color =
        openslide_get_property_value(handle_.get(), OPENSLIDE_PROPERTY_NAME_BACKGROUND_COLOR);
    if (color != nullptr) background_ = std::strtoul(color, nullptr, 16);
  }

 private:
  // OpenSlide takes a corner in the pixels of level 0, and interpolates if that falls between the
  // level's own. Whole squares of one grid are then read, so that no pixel depends on `area`.
  Image read_stored(int level, const Rect& area, std::pmr::memory_resource* memory) const override {
    constexpr int kSquareSide = 512;
    const double downsample = openslide_get_level_downsample(handle_.get(), level);
    Image result(area.shape(metadata().source.shape), memory);
    std::vector<std::uint32_t> argb;
    for_each_square(area, kSquareSide, [&](const Rect& part) {
      Rect read = part;
      if (downsample != std::floor(downsample)) {
        read = Rect{0, 0, kSquareSide, kSquareSide}.moved(part.left - part.left % kSquareSide,
                                                          part.top - part.top % kSquareSide);
      }
      argb.resize(read.pixels());
      openslide_read_region(handle_.get(), argb.data(), std::llround(read.left * downsample),
                            std::llround(read.top * downsample), level, read.width(),
                            read.height());
      check(handle_.get(), file_);
      for (int y = part.top; y < part.bottom; ++y) {
        lay_on_background(std::span(argb).subspan(
                              (y - read.top) * read.width() + part.left - read.left, part.width()),
                          result.row<std::uint8_t>(y - area.top) + 3 * (part.left - area.left));
      }
    });
    return result;
  }

  // The colours are premultiplied, and glass that was not scanned is transparent.
  void lay_on_background(std::span<const std::uint32_t> pixels, std::uint8_t* rgb) const {
    for (const std::uint32_t pixel : pixels) {
      const std::uint32_t showing = 255 - (pixel >> 24);
      for (const int shift : {16, 8, 0}) {
        *rgb++ = (pixel >> shift & 255) + ((background_ >> shift & 255) * showing + 127) / 255;
      }
    }
  }

  Handle handle_;
  std::filesystem::path file_;
  std::uint32_t background_ = 0xFFFFFF;
};

}  // namespace

std::string vendor_of(const std::filesystem::path& file) {
  silence_libtiff();
  const char* vendor = openslide_detect_vendor(file.c_str());
  return vendor != nullptr ? vendor : "";
}

bool reads_dicom() {
  return std::strtol(openslide_get_version(), nullptr, 10) >= 4;
}

void check_dicom_coding(std::string_view file) {
  using namespace std::string_view_literals;
  if (openslide_get_version() != "4.0.0"sv) return;
  // Both come early, in DICOM's explicit form: a tag, a type, a length of two bytes, and the text.
  const std::string_view header = file.substr(0, kMaxHeaderBytes);
  const auto text_of = [&](std::string_view tag_and_type) {
    const std::size_t at = header.find(tag_and_type);
    return at == std::string_view::npos ? "" : header.substr(std::min(at + 8, header.size()));
  };
  const bool is_jpeg = text_of("\x02\0\x10\0UI"sv).starts_with("1.2.840.10008.1.2.4.50");
  const std::string_view colours = text_of("\x28\0\x04\0CS"sv);
  if ((is_jpeg && colours.starts_with("RGB")) || colours.starts_with("YBR_ICT")) {
    refuse(
        "DICOM slides coded as {} need a server built with OpenSlide 4.0.1, because this one's "
        "4.0.0 gives wrong colours for them; convert the file to a pyramidal TIFF",
        is_jpeg ? "RGB JPEG" : "YBR_ICT JPEG 2000");
  }
}

std::unique_ptr<Slide> open_with_openslide(const std::filesystem::path& file,
                                           const std::string& vendor) {
  Handle handle(openslide_open(file.c_str()), openslide_close);
  check(handle.get(), file);
  return std::make_unique<OpenSlide>(std::move(handle), file, vendor);
}

}  // namespace cytomill::slide
