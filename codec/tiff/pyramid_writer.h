#pragma once

// Writing a slide's result images as pyramidal OME-TIFF files.

#include <filesystem>
#include <memory>
#include <string_view>

#include "core/image/rect.h"

namespace cytomill {

// What stands where a slide's result has no pixels: white for 8-bit colour, and else 0.
Image blank_image(const Shape& shape);

// Writes an image of any size as a tiled, deflated OME-TIFF, with ever smaller copies as its
// SubIFDs. A mask becomes u8, of 0 and 255. Labels become signed if they all fit, because QuPath
// reads no unsigned 32 bits. It holds only the tiles that are begun and not complete. Failures
// throw std::system_error.
class TiffPyramidWriter {
 public:
  static constexpr int kTileSide = 512;

  // The file exists, and is empty. `pixel_size_um` is 0 if it is not known.
  TiffPyramidWriter(const std::filesystem::path& file, const Shape& shape, double pixel_size_um);
  ~TiffPyramidWriter();

  // Thread-safe. No two parts may overlap. `deflated` may hold the part as deflate_raw() does,
  // which saves compressing it again where it is one of the file's tiles.
  void add(const Image& part, Point corner, std::string_view deflated = {});

  // Leaves blank what was never added. Returns a u8 picture of the whole, up to 2048 pixels a side.
  Image finish();

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace cytomill
