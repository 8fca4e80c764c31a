#pragma once

#include <string>
#include <string_view>

namespace cytomill {

// A zlib stream of a mask's rows, in bits or bytes. Searching for matches, as general compressors
// do, would be half of the CPU time of an edge request, and a mask has few to find but runs of one
// byte. So this codes only those runs and single bytes.
std::string deflate_mask(std::string_view bytes);

}  // namespace cytomill
