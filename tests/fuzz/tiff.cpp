#include <string>
#include <vector>

#include "codec/codec.h"
#include "codec/signature.h"
#include "codec/tiff/jpeg_2000.h"
#include "codec/tiff/metadata.h"
#include "codec/tiff/pyramid_reader.h"
#include "tests/fuzz/checks.h"

namespace cytomill::fuzz {
namespace {

void check_file(std::string_view file) {
  Source first;
  if (!is_accepted([&] { first = inspect_file(file, kMaxPixels); })) return;
  checked_decode(first);
  if (first.pages > 1) checked_decode(file, first.pages - 1);
  if (first.pages > 2) checked_decode(file, 1);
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
  is_accepted([&] { inspect_pyramid(file, 1); });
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
  using namespace std::string_view_literals;
  // One directory, whose only tag is a text that follows it.
  std::string file("II*\0\x08\0\0\0\x01\0\x0E\x01\x02\0\xFF\xFF\0\0\x1A\0\0\0\0\0\0\0"sv);
  file += description;
  const TiffMetadata metadata{TiffBytes(file)};
  require(metadata.listed_planes() >= 0, "no file lists fewer planes than none");
  require(metadata.associated_images(3).size() == 3, "each directory gets an answer");
  require(metadata.calibration().coefficients.size() <= 5, "a calibration has a low degree");
  for (const int directory : {0, 2}) {
    static_cast<void>(metadata.pixel_size(directory));
    const StackPosition position = metadata.position(directory, directory, 3);
    require(position.z >= 0 && position.t >= 0, "the plane is in the stack");
  }
}

// The same holds for a tile.
void check_jpeg_2000(std::string_view stream) {
  constexpr int kSide = 64;
  for (const int channels : {1, 3}) {
    std::vector<char> rows(std::size_t{2} * kSide * kSide * channels);
    is_accepted(
        [&] { decode_jpeg_2000(stream, {{kSide, kSide}, {5, 5}, channels, 2, true}, rows); });
  }
}

}  // namespace
}  // namespace cytomill::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes = cytomill::fuzz::as_text(data, size);
  const std::string_view kind = cytomill::image_file_kind(bytes).name;
  if (kind == "JPEG 2000") {
    cytomill::fuzz::check_jpeg_2000(bytes);
  } else if (kind == "TIFF") {
    cytomill::fuzz::check_file(bytes);
    cytomill::fuzz::check_as_slide(bytes);
  } else {
    cytomill::fuzz::check_description(bytes);
  }
  return 0;
}
