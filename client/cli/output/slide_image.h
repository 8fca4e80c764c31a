#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "client/cli/files.h"
#include "codec/tiff/pyramid_writer.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::cli {

// Starts the file that has an ending.
using StartFile = std::function<PartialFile&(const std::string& ending)>;

// One of a slide's result images, put together from its tiles. It becomes the file that a field's
// would or, if it is larger than a field may be, a pyramidal TIFF and an overview.
class SlideImage {
 public:
  // `request` says how to encode it.
  SlideImage(const v1::Image& header, const v1::ProcessRequest& request, double pixel_size_um,
             const StartFile& start_file);

  // Thread-safe.
  void add(const v1::ResultTile& tile);
  void finish();

 private:
  Shape shape_;
  v1::Encoding encoding_;
  int jpeg_quality_;
  std::mutex mutex_;
  Image whole_{Shape{}};
  std::unique_ptr<TiffPyramidWriter> pyramid_;
  PartialFile* picture_;  // For the whole image, or the overview.
};

}  // namespace cytomill::cli
