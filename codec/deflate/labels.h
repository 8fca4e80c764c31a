#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/image/label_runs.h"
#include "core/image/run.h"

namespace cytomill {

// Compresses 32-bit labels into a zlib stream. They are nearly all in runs,
// so this takes time for each run, where a general compressor takes it for each byte.
std::string deflate_labels(std::string_view bytes);
// The same stream for the rows from `top` to before `bottom`.
std::string deflate_labels(const LabelRuns& labels, int top, int bottom);
// The same for an area that holds these runs, which are in raster order.
std::string deflate_labels(std::span<const Run> runs, const Rect& area);

}  // namespace cytomill
