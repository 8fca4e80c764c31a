#pragma once

#include <string>
#include <string_view>

namespace cytomill {

// A zlib stream of 32-bit labels. A slide has gigabytes of them, nearly all in runs, so this takes
// time for each run, where a general compressor takes it for each byte.
std::string deflate_labels(std::string_view bytes);

}  // namespace cytomill
