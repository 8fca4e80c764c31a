#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/image.h"
#include "core/outlines.h"
#include "core/table.h"

namespace cytomill {

inline constexpr std::size_t kMaxGeoJsonCorners = 10'000'000;
inline constexpr std::size_t kMaxGeoJsonBytes = std::size_t{256} << 20;

// The outlines of labels or of a mask's parts, as the detections that QuPath imports.
// `measurements` is their table from `measure`, or null.
std::string encode_geojson(const Image& objects, const Table* measurements);

// The same text in parts, for more objects than fit in memory: the start, a feature for each row
// from 0, and the end.
inline constexpr std::string_view kGeoJsonStart = R"({"type":"FeatureCollection","features":[)";
inline constexpr std::string_view kGeoJsonEnd = "\n]}\n";
std::string geojson_geometry(const Outline& outline);
void append_feature(std::string& json, std::size_t row, std::string_view geometry,
                    const Table* measurements);

}  // namespace cytomill
