#include <algorithm>

#include "codec/header_limit.h"
#include "codec/tiff.h"
#include "codec/tiff_file.h"
#include "codec/tiff_metadata.h"
#include "codec/tiff_page.h"
#include "core/refuse.h"

namespace cytomill {
namespace {

// For a file whose first directory is still open.
void read_metadata(const TiffFile& file, int directory, Source& source) {
  const TiffMetadata metadata{
      file.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""), file.tag(TIFFTAG_XRESOLUTION, 0.0F),
      file.tag(TIFFTAG_YRESOLUTION, 0.0F),
      file.tag<std::uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE) == RESUNIT_CENTIMETER};
  const auto planes = std::max<std::int64_t>(imagej_planes(metadata),
                                             file.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1));
  if (planes > source.pages) {
    source.warnings.push_back(
        fmt::format("the file has {} planes, but only {} can be read as pages; save it as OME-TIFF",
                    planes, source.pages));
  }
  set_pixel_size(pixel_size_of(metadata, directory), source);
}

}  // namespace

void check_page(int page, int pages) {
  if (page >= 0 && page < pages) return;
  if (pages == 1) refuse("there is no page {}: the file has only page 0", page);
  refuse("there is no page {}: the file's {} pages are 0 to {}", page, pages, pages - 1);
}

Source inspect_tiff(std::string_view bytes, int page) {
  TiffFile file(bytes);
  const TiffPlace place = locate_page(file, page);
  Source source{
      .format = Format::kTiff, .shape = {}, .bytes = bytes, .page = page, .pages = place.pages};
  if (file.breaks_off()) {
    source.warnings.push_back(fmt::format(
        "the file's list of pages breaks off after page {}; it may be truncated", place.pages - 1));
  }
  read_metadata(file, place.directory, source);
  file.open_directory(place.directory);
  source.shape = TiffPage(file, place.part).shape();
  if (file.skipped_tags()) {
    source.warnings.push_back(fmt::format(
        "the file has more metadata than the limit of {} MiB, so some was ignored", kMaxHeaderMiB));
  }
  source.orientation = std::clamp<int>(file.tag<std::uint16_t>(TIFFTAG_ORIENTATION, 1), 1, 8);
  return source;
}

Image decode_tiff(std::string_view bytes, int page, std::pmr::memory_resource* memory) {
  TiffFile file(bytes);
  const TiffPlace place = locate_page(file, page);
  file.open_directory(place.directory);
  TiffPage opened(file, place.part);
  opened.check_chunks();
  return opened.read(Rect::of(opened.shape()), memory);
}

}  // namespace cytomill
