#pragma once

// Checks and converts samples that come from a file or a client. Positions serve only the messages
// that refuse a sample.

#include <memory_resource>

#include "core/image/image.h"
#include "core/image/source.h"

namespace cytomill {

// Gives NaN and infinity their `nan_value` or else refuses them, and turns -0 into +0. `corner` is
// where the f32 image lies in its file.
void canonicalize_floats(Image& image, const ReadOptions& options, Point corner = {});

// Refuses a number that cannot be an object's. `is_f32` says that it was stored as one, in which
// large whole numbers may have been rounded together.
Label to_label(double number, bool is_f32, const ReadOptions& options, Point position);

// Converts one channel of u8, u16 or f32 to a label image.
Image to_labels(const Image& numbers, const ReadOptions& options,
                std::pmr::memory_resource* memory);

}  // namespace cytomill
