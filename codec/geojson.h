#pragma once

#include <cstddef>
#include <string>

#include "core/image.h"
#include "core/table.h"

namespace cytomill {

inline constexpr std::size_t kMaxGeoJsonCorners = 10'000'000;
inline constexpr std::size_t kMaxGeoJsonBytes = std::size_t{256} << 20;

// The outlines of labels or of a mask's parts, as the detections that QuPath imports.
// `measurements` is their table from `measure`, or null.
std::string encode_geojson(const Image& objects, const Table* measurements);

}  // namespace cytomill
