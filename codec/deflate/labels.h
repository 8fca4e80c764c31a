#pragma once

#include <string>
#include <string_view>

#include "core/image/label_runs.h"

namespace cytomill {

// Compresses 32-bit labels into a zlib stream. They are nearly all in runs,
// so this takes time for each run, where a general compressor takes it for each byte.
std::string deflate_labels(std::string_view bytes);
// The same stream for the rows from `top` to before `bottom`.
std::string deflate_labels(const LabelRuns& labels, int top, int bottom);

}  // namespace cytomill
