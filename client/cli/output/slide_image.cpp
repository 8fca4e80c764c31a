#include "client/cli/output/slide_image.h"

#include <stdexcept>

#include "client/cli/output/results.h"
#include "codec/codec.h"
#include "codec/raw.h"
#include "core/base/refuse.h"
#include "proto/conversions.h"

namespace cytomill::cli {
namespace {

Format format_of(v1::Encoding encoding) {
  if (const std::optional<Format> known = from_wire(encoding)) return *known;
  throw std::runtime_error("the request has an encoding that is not known");
}

}  // namespace

SlideImage::SlideImage(const v1::Image& header, const v1::ProcessRequest& request,
                       double pixel_size_um, const StartFile& start_file)
    : shape_{type_from_wire(header.type()), header.width(), header.height(), header.channels()},
      encoding_(encoding_of(header.name(), header.type(), request)),
      jpeg_quality_(request.jpeg_quality() > 0 ? request.jpeg_quality() : kDefaultJpegQuality) {
  const auto add_file = [&](const char* extension) {
    return &start_file(result_ending(header.name(), extension));
  };
  if (shape_.pixels() <= kDefaultMaxPixels) {
    in_context([&] { return "output " + header.name(); },
               [&] { check_encodable(shape_, format_of(encoding_)); });
    whole_ = blank_image(shape_);
    picture_ = add_file(extension_of(encoding_));
    return;
  }
  pyramid_ = std::make_unique<TiffPyramidWriter>(add_file("tif")->path(), shape_, pixel_size_um);
  picture_ = add_file(kOverviewExtension);
}

void SlideImage::add(const v1::ResultTile& tile) {
  const v1::Region& region = tile.region();
  const Rect area = Rect{0, 0, region.width(), region.height()}.moved(region.x(), region.y());
  if (area.is_empty() || area.within(Rect::of(shape_)) != area) {
    throw std::runtime_error("the server sent a tile that lies outside its image");
  }
  const Image pixels = inflate_raw(tile.data(), area.shape(shape_));
  if (pyramid_) {
    pyramid_->add(pixels, area.corner(), tile.data());
    return;
  }
  const std::scoped_lock lock(mutex_);
  paste(pixels, area.corner(), whole_, {});
}

void SlideImage::finish() {
  picture_->append(pyramid_ ? encode(pyramid_->finish(), Format::kPng)
                            : encode(whole_, format_of(encoding_), jpeg_quality_));
}

}  // namespace cytomill::cli
