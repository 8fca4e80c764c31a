#include <algorithm>

#include "codec/header_limit.h"
#include "codec/tiff/contents.h"
#include "codec/tiff/page.h"
#include "codec/tiff/tiff.h"
#include "core/base/refuse.h"

namespace cytomill {

void check_page(int page, int pages) {
  if (page >= 0 && page < pages) return;
  if (pages == 1) refuse("there is no page {}: the file has only page 0", page);
  refuse("there is no page {}: the file's {} pages are 0 to {}", page, pages, pages - 1);
}

Source inspect_tiff(std::string_view bytes, int page) {
  TiffFile file(bytes);
  const TiffContents contents(file);
  const TiffContents::Page found = contents.page(page);
  const TiffPage opened(file, found.plane);
  Source source{.format = Format::kTiff,
                .shape = opened.shape(),
                .bytes = bytes,
                .page = page,
                .pages = contents.pages(),
                .position = contents.position(found),
                .can_be_labels = opened.can_be_labels(),
                .warnings = contents.warnings()};
  set_pixel_size(contents.metadata().pixel_size(found.directory), source);
  if (file.skipped_tags()) {
    source.warnings.push_back(fmt::format(
        "the file has more metadata than the limit of {} MiB, so some was ignored", kMaxHeaderMiB));
  }
  source.orientation = std::clamp<int>(file.tag<std::uint16_t>(TIFFTAG_ORIENTATION, 1), 1, 8);
  return source;
}

Image decode_tiff(std::string_view bytes, int page, const ReadOptions& options,
                  std::pmr::memory_resource* memory) {
  TiffFile file(bytes);
  TiffPage opened(file, TiffContents(file).page(page).plane, options);
  opened.chunks().check();
  return opened.read(Rect::of(opened.shape()), memory);
}

}  // namespace cytomill
