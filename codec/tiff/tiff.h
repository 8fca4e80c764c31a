#pragma once

// Reading and writing TIFF files in one piece. pyramid_reader.h and pyramid_writer.h are for
// slides.

#include <memory_resource>
#include <string>
#include <string_view>

#include "core/image/image.h"
#include "core/image/label_runs.h"
#include "core/image/source.h"

namespace cytomill {

// Pages are as docs/images.md defines them. The shape is the stored one, before orientation.
Source inspect_tiff(std::string_view bytes, int page);

Image decode_tiff(std::string_view bytes, int page, const ReadOptions& options,
                  std::pmr::memory_resource* memory);

// Refuses a page that a file does not have.
void check_page(int page, int pages);

// Encodes any type of image, in deflated strips. Masks get one bit a pixel.
std::string encode_tiff(const Image& image);
// The same file, from the runs of a label image.
std::string encode_tiff(const LabelRuns& labels);

}  // namespace cytomill
