#include <tiffio.h>
#include <tiffio.hxx>

#include <algorithm>
#include <memory>
#include <span>
#include <sstream>
#include <utility>
#include <vector>

#include "codec/deflate/labels.h"
#include "codec/raw.h"
#include "codec/tiff/file.h"
#include "codec/tiff/tiff.h"

namespace cytomill {
namespace {

constexpr std::size_t kStripBytes = std::size_t{256} * 1024;
constexpr int kCompressionLevel = 1;

void require(bool succeeded) {
  if (!succeeded) throw Error(ErrorCode::kInternal, "libtiff could not write the result");
}

// Labels are compressed from their runs, unless they have too few for that to shrink them.
void write_strip(TIFF* tiff, int index, Type type, std::span<char> strip) {
  if (type == Type::kLabels) {
    std::string stream = deflate_labels({strip.data(), strip.size()});
    if (stream.size() <= strip.size() / 4) {
      require(TIFFWriteRawStrip(tiff, index, stream.data(), std::ssize(stream)) >= 0);
      return;
    }
  }
  require(TIFFWriteEncodedStrip(tiff, index, strip.data(), std::ssize(strip)) >= 0);
}

}  // namespace

void set_pixel_tags(TIFF* tiff, const Shape& shape) {
  const auto set = [tiff](ttag_t tag, int value) { require(TIFFSetField(tiff, tag, value) == 1); };
  set(TIFFTAG_IMAGEWIDTH, shape.width);
  set(TIFFTAG_IMAGELENGTH, shape.height);
  set(TIFFTAG_SAMPLESPERPIXEL, shape.channels);
  set(TIFFTAG_BITSPERSAMPLE, bits_per_sample(shape.type));
  set(TIFFTAG_SAMPLEFORMAT, shape.type == Type::kF32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
  set(TIFFTAG_PHOTOMETRIC, shape.channels == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  set(TIFFTAG_ZIPQUALITY, kCompressionLevel);
}

std::string encode_tiff(const Image& image) {
  std::ostringstream file;
  {
    const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFStreamOpen("result", &file), TIFFClose);
    require(tiff != nullptr);
    const std::size_t row_bytes = image.shape().row_bytes();
    const int rows_per_strip =
        std::clamp(static_cast<int>(kStripBytes / row_bytes), 1, image.height());
    set_pixel_tags(tiff.get(), image.shape());
    require(TIFFSetField(tiff.get(), TIFFTAG_ROWSPERSTRIP, rows_per_strip) == 1);
    std::vector<char> strip(rows_per_strip * row_bytes);
    for (int top = 0; top < image.height(); top += rows_per_strip) {
      const int rows = std::min(rows_per_strip, image.height() - top);
      for (int y = 0; y < rows; ++y) copy_raw_row(image, top + y, strip.data() + y * row_bytes);
      write_strip(tiff.get(), top / rows_per_strip, image.type(), {strip.data(), rows * row_bytes});
    }
    require(TIFFFlush(tiff.get()) == 1);
  }
  return std::move(file).str();
}

}  // namespace cytomill
