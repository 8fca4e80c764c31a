#include "codec/tiff_levels.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "codec/codec.h"
#include "codec/signature.h"
#include "codec/tiff.h"
#include "codec/tiff_file.h"
#include "codec/tiff_page.h"
#include "core/refuse.h"

namespace cytomill {
namespace {

// Each is at most half as wide as the last in any real file.
constexpr std::size_t kMostLevels = 32;

[[noreturn]] void refuse_as_truncated() {
  refuse("the slide is truncated: it stops before the data that it lists");
}

void check_tiles_are_present(const TiffFile& file) {
  const std::uint32_t tiles = TIFFNumberOfTiles(file.get());
  for (std::uint32_t tile = 0; tile < tiles; ++tile) {
    int failed = 0;
    const std::uint64_t bytes = TIFFGetStrileByteCountWithErr(file.get(), tile, &failed);
    if (failed != 0 || bytes > file.size() ||
        (bytes > 0 && TIFFGetStrileOffset(file.get(), tile) > file.size() - bytes)) {
      refuse_as_truncated();
    }
  }
}

bool is_aperio(const TiffFile& file) {
  return std::string_view(file.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""))
      .starts_with("Aperio");
}

std::vector<std::uint64_t> subdirectories(const TiffFile& file) {
  std::uint16_t count = 0;
  const std::uint64_t* offsets = nullptr;
  TIFFGetField(file.get(), TIFFTAG_SUBIFD, &count, &offsets);
  return {offsets, offsets + std::min<std::size_t>(count, kMostLevels)};
}

// A label or a photograph of the glass has other proportions.
bool is_smaller_copy(const Shape& copy, const Shape& of) {
  const double ratio = 1.0 * copy.width / of.width;
  return copy.type == of.type && copy.channels == of.channels && copy.width < of.width &&
         std::abs(copy.height - ratio * of.height) <= 1 + 1.0 * of.height / of.width;
}

// Scanners write it per centimetre. Anything as coarse as a printer's is not a microscope's.
double pixel_size_by_resolution(const TiffFile& file) {
  constexpr double kCoarsestUm = 20;
  const double per_centimetre = file.tag(TIFFTAG_XRESOLUTION, 0.0F);
  if (file.tag<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE) != RESUNIT_CENTIMETER ||
      per_centimetre != file.tag(TIFFTAG_YRESOLUTION, 0.0F) || per_centimetre < 1e4 / kCoarsestUm) {
    return 0;
  }
  return is_pixel_size(1e4 / per_centimetre) ? 1e4 / per_centimetre : 0;
}

void add_smaller_copies(TiffFile& file, std::span<const std::uint64_t> directories,
                        std::vector<TiffLevel>& levels) {
  const int part = levels.front().part;
  for (const std::uint64_t directory : directories) {
    file.open_directory_at(directory);
    if (TIFFIsTiled(file.get()) == 0) continue;
    const TiffPage page(file, part);
    if (page.has_small_tiles() && is_smaller_copy(page.shape(), levels.back().shape)) {
      levels.push_back({page.shape(), directory, part});
    }
  }
}

}  // namespace

TiffPyramid inspect_pyramid(std::string_view bytes, std::optional<int> page) {
  TiffFile file(bytes);
  if (file.breaks_off()) refuse_as_truncated();
  const bool is_from_scanner = is_aperio(file);
  const TiffPlace place = locate_page(file, page.value_or(0));
  TiffPyramid pyramid{inspect_tiff(bytes, page.value_or(0)), {}};
  file.open_directory(place.directory);
  if (pyramid.source.orientation != 1 || !TiffPage(file, place.part).has_small_tiles()) {
    return pyramid;
  }
  const double by_resolution = pixel_size_by_resolution(file);
  pyramid.levels.push_back(
      {pyramid.source.shape, file.directory_offset(place.directory), place.part});
  std::vector<std::uint64_t> others = subdirectories(file);
  const bool pages_may_be_levels = others.empty() && place.directory == 0;
  for (int i = 1; pages_may_be_levels && i < file.directories() && others.size() < kMostLevels;
       ++i) {
    others.push_back(file.directory_offset(i));
  }
  add_smaller_copies(file, others, pyramid.levels);
  if (pyramid.levels.size() > 1 && pyramid.source.pixel_size_um == 0) {
    pyramid.source.pixel_size_um = by_resolution;
  }
  const bool pages_are_one_slide =
      is_from_scanner || (pages_may_be_levels && pyramid.levels.size() > 1);
  if (!page && !pages_are_one_slide) warn_of_other_pages(pyramid.source);
  return pyramid;
}

bool needs_jpeg_2000(std::string_view bytes) {
  constexpr int kAsYCbCr = 33003;
  constexpr int kAsRgb = 33005;
  constexpr std::uint32_t kLongestTileSide = 4096;
  TiffFile file(bytes);
  const int compression = file.tag<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (!is_aperio(file) || (compression != kAsYCbCr && compression != kAsRgb)) return false;
  if (file.breaks_off()) refuse_as_truncated();
  for (int i = 0; i < file.directories(); ++i) {
    file.open_directory(i);
    if (TIFFIsTiled(file.get()) == 0) continue;
    const std::uint32_t side = std::max(file.tag<std::uint32_t>(TIFFTAG_TILEWIDTH, 0),
                                        file.tag<std::uint32_t>(TIFFTAG_TILELENGTH, 0));
    if (side > kLongestTileSide) {
      refuse("the slide's tiles have {} pixels a side; the limit is {}", side, kLongestTileSide);
    }
    check_tiles_are_present(file);
  }
  return true;
}

bool is_slide(std::string_view bytes) {
  constexpr ttag_t kHamamatsuFormatTag = 65420;
  const std::string_view kind = image_file_kind(bytes).name;
  if (kind != "TIFF") return kind == "DICOM";
  try {
    const TiffFile file(bytes);
    if (is_aperio(file) || TIFFFindField(file.get(), kHamamatsuFormatTag, TIFF_ANY) != nullptr) {
      return true;
    }
    if (TIFFIsTiled(file.get()) == 0) return false;
    const TiffPyramid pyramid = inspect_pyramid(bytes, 0);
    return pyramid.levels.size() > 1 || pyramid.source.shape.pixels() > kDefaultMaxPixels;
  } catch (const Error&) {
    return false;
  }
}

struct TiffLevelReader::State {
  State(std::string_view bytes, const TiffLevel& level)
      : file(bytes), page(opened_at(level.directory), level.part) {}

  TiffFile& opened_at(std::uint64_t directory) {
    file.open_directory_at(directory);
    return file;
  }

  TiffFile file;
  TiffPage page;
};

TiffLevelReader::TiffLevelReader(std::string_view bytes, const TiffLevel& level)
    : state_(std::make_unique<State>(bytes, level)) {}

TiffLevelReader::~TiffLevelReader() = default;

void TiffLevelReader::check() const {
  check_tiles_are_present(state_->file);
  state_->page.check_chunks();
}

Image TiffLevelReader::read(const Rect& area, std::pmr::memory_resource* memory) {
  return state_->page.read(area, memory);
}

std::optional<Mosaic> TiffLevelReader::read_mosaic(const Rect& area, int strips,
                                                   std::pmr::memory_resource* memory) {
  return state_->page.read_mosaic(area, strips, memory);
}

}  // namespace cytomill
