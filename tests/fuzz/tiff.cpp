#include "codec/codec.h"
#include "codec/signature.h"
#include "codec/tiff_levels.h"
#include "codec/tiff_metadata.h"
#include "tests/fuzz/checks.h"

namespace cytomill::fuzz {
namespace {

void check_file(std::string_view file) {
  Source first;
  if (!is_accepted([&] { first = inspect_file(file, kMaxPixels); })) return;
  checked_decode(first);
  if (first.pages > 1) checked_decode(file, first.pages - 1);
}

// The GPU sizes its buffers by this, and indexes them.
void check_mosaic(const Mosaic& mosaic) {
  const Shape& tile = mosaic.tiling.tile;
  const Rect grid = {0, 0, mosaic.columns * tile.width, mosaic.rows * tile.height};
  require(mosaic.area.within(grid) == mosaic.area, "a mosaic's grid covers its area");
  for (const Mosaic::Strip& strip : mosaic.strips) {
    const std::optional<PlainJpeg> plain = as_plain_jpeg(strip.file);
    const auto height = static_cast<int>(strip.cells.size()) * tile.height;
    require(plain && plain->stored == Shape{tile.type, tile.width, height, tile.channels},
            "a strip is a plain file of its tiles");
    for (const int cell : strip.cells)
      require(cell >= 0 && cell < mosaic.columns * mosaic.rows, "a tile lies in the grid");
  }
}

void check_as_slide(std::string_view file) {
  is_slide(file);
  is_accepted([&] { needs_jpeg_2000(file); });
  is_accepted([&] {
    for (const TiffLevel& level : inspect_pyramid(file, std::nullopt).levels) {
      if (level.shape.pixels() > kMaxPixels) return;
      TiffLevelReader reader(file, level);
      reader.check();
      const Rect whole = Rect::of(level.shape);
      const Rect part = {whole.right / 3, whole.bottom / 3, whole.right, whole.bottom};
      if (const auto mosaic = reader.read_mosaic(part, 2, std::pmr::new_delete_resource()))
        check_mosaic(*mosaic);
      const Image all = reader.read(whole, std::pmr::new_delete_resource());
      require(reader.read(part, std::pmr::new_delete_resource()).shape() == part.shape(all.shape()),
              "a part has the size that was asked for");
    }
  });
}

// Inside a file, a description cannot change its length without moving what follows it.
void check_description(std::string_view description) {
  const TiffMetadata metadata{description, 2, 4, description.size() % 2 == 0};
  require(imagej_planes(metadata) == 0 || description.starts_with("ImageJ="),
          "only ImageJ's files list planes");
  for (const int directory : {0, 2}) pixel_size_of(metadata, directory);
}

}  // namespace
}  // namespace cytomill::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = cytomill::fuzz::as_text(data, size);
  if (cytomill::image_file_kind(bytes).name == "TIFF") {
    cytomill::fuzz::check_file(bytes);
    cytomill::fuzz::check_as_slide(bytes);
  } else {
    cytomill::fuzz::check_description(bytes);
  }
  return 0;
}
