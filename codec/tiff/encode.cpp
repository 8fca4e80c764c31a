#include <tiffio.h>
#include <tiffio.hxx>

#include <algorithm>
#include <memory>
#include <sstream>
#include <utility>
#include <vector>

#include "codec/deflate/labels.h"
#include "codec/raw.h"
#include "codec/tiff/file.h"
#include "codec/tiff/tiff.h"
#include "core/base/cancellation.h"

namespace cytomill {
namespace {

constexpr std::size_t kStripBytes = std::size_t{256} * 1024;
constexpr int kCompressionLevel = 1;

void require(bool succeeded) {
  if (!succeeded) throw Error(ErrorCode::kInternal, "libtiff could not write the result");
}

// Labels are compressed from their runs, unless they have too few for that to shrink them. False in
// that case.
bool write_label_strip(TIFF* tiff, int index, std::string stream, std::size_t strip_bytes) {
  if (stream.size() > strip_bytes / 4) return false;
  require(TIFFWriteRawStrip(tiff, index, stream.data(), std::ssize(stream)) >= 0);
  return true;
}

template <class Sample>
void write_strip(TIFF* tiff, int index, std::vector<Sample>& strip) {
  require(TIFFWriteEncodedStrip(tiff, index, strip.data(),
                                static_cast<tmsize_t>(strip.size() * sizeof(Sample))) >= 0);
}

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

// Calls write(tiff, index, top, rows) for each strip.
template <class Write>
std::string encode_strips(const Shape& shape, const Write& write) {
  std::ostringstream file;
  {
    const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFStreamOpen("result", &file), TIFFClose);
    require(tiff != nullptr);
    const int rows = std::clamp(static_cast<int>(kStripBytes / shape.row_bytes()), 1, shape.height);
    set_pixel_tags(tiff.get(), shape);
    require(TIFFSetField(tiff.get(), TIFFTAG_ROWSPERSTRIP, rows) == 1);
    for (int top = 0; top < shape.height; top += rows)
      write(tiff.get(), top / rows, top, std::min(rows, shape.height - top));
    require(TIFFFlush(tiff.get()) == 1);
  }
  return std::move(file).str();
}

}  // namespace

std::string encode_tiff(const Image& image) {
  const std::size_t row_bytes = image.shape().row_bytes();
  std::vector<char> strip;
  return encode_strips(image.shape(), [&](TIFF* tiff, int index, int top, int rows) {
    strip.resize(rows * row_bytes);
    for (int y = 0; y < rows; ++y) copy_raw_row(image, top + y, strip.data() + y * row_bytes);
    if (image.type() != Type::kLabels ||
        !write_label_strip(tiff, index, deflate_labels({strip.data(), strip.size()}), strip.size()))
      write_strip(tiff, index, strip);
  });
}

std::string encode_tiff(const LabelRuns& labels) {
  return encode_strips(labels.shape, [&](TIFF* tiff, int index, int top, int rows) {
    cancellation_point(rows * labels.shape.width);
    const std::size_t bytes = rows * labels.shape.row_bytes();
    if (write_label_strip(tiff, index, deflate_labels(labels, top, top + rows), bytes)) return;
    std::vector<Label> strip;
    strip.reserve(bytes / sizeof(Label));
    for (int y = top; y < top + rows; ++y) {
      labels.for_each_in_row(
          y, [&](Label label, std::uint32_t length) { strip.insert(strip.end(), length, label); });
    }
    write_strip(tiff, index, strip);
  });
}

}  // namespace cytomill
