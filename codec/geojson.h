#pragma once

// Writing objects' outlines as GeoJSON that QuPath imports.

#include <cstddef>
#include <string>
#include <string_view>

#include "core/image/image.h"
#include "core/image/outlines.h"
#include "core/image/source.h"
#include "core/image/table.h"

namespace cytomill {

inline constexpr std::size_t kMaxGeoJsonCorners = 10'000'000;
inline constexpr std::size_t kMaxGeoJsonBytes = std::size_t{256} << 20;

// How outlines get from the pixels that a pipeline saw to those that QuPath shows, which applies no
// EXIF or TIFF orientation.
struct OutlineFrame {
  // The frame of an input that was processed whole, or of level 0 of a slide.
  static OutlineFrame of(const Source& source) {
    return {source.orientation, source.shape.width, source.shape.height, source.position};
  }

  int orientation = 1;
  int width = 0;  // Of the image, with its orientation applied.
  int height = 0;
  StackPosition position{};
};

// The outlines of labels or of a mask's parts, as the detections that QuPath imports.
// `measurements` is their table from `measure`, or null. Refuses outlines past the limits.
std::string encode_geojson(const Image& objects, const Table* measurements,
                           const OutlineFrame& frame = {});

// The warning that stands in for outlines which were refused.
std::string geojson_left_out(const Error& refusal);

// The rest of this file writes the same text in parts, for more objects than fit in memory: the
// start, a feature for each row from 0, and the end.
inline constexpr std::string_view kGeoJsonStart = R"({"type":"FeatureCollection","features":[)";
inline constexpr std::string_view kGeoJsonEnd = "\n]}\n";
std::string geojson_geometry(Outline outline, const OutlineFrame& frame);
void append_feature(std::string& json, std::size_t row, Label label, std::string_view geometry,
                    const Table* measurements);

}  // namespace cytomill
