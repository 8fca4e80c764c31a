#pragma once

#include <cstddef>

namespace cytomill {

// The most of a file that is read to learn what it holds. That happens on gRPC's threads, before a
// request is admitted.
inline constexpr std::size_t kMaxHeaderMiB = 16;
inline constexpr std::size_t kMaxHeaderBytes = kMaxHeaderMiB << 20;

}  // namespace cytomill
