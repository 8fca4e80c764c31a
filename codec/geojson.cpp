#include "codec/geojson.h"

#include <fmt/format.h>

#include <iterator>
#include <variant>
#include <vector>

#include "core/refuse.h"

namespace cytomill {
namespace {

// A tree of JSON values would take ten times the memory of the text, which holds no user's words.
void append(std::string& json, const Ring& ring) {
  fmt::format_to(std::back_inserter(json), "[[{},{}]", ring.back().x, ring.back().y);
  for (const Point corner : ring) {
    fmt::format_to(std::back_inserter(json), ",[{},{}]", corner.x, corner.y);
  }
  json += ']';
}

template <class Part>
void append(std::string& json, const std::vector<Part>& parts) {
  json += '[';
  for (const Part& part : parts) {
    if (&part != parts.data()) json += ',';
    append(json, part);
  }
  json += ']';
}

void append_measurements(std::string& json, const Table* table, std::size_t row) {
  fmt::format_to(std::back_inserter(json), R"({{"label":{})", row + 1);
  for (std::size_t i = 0; table != nullptr && i < table->columns.size(); ++i) {
    const Column& column = table->columns[i];
    if (column.name == "label") continue;
    std::visit(
        [&](const auto& cells) {
          fmt::format_to(std::back_inserter(json), R"(,"{}":{})", column.name, cells.at(row));
        },
        column.cells);
  }
  json += '}';
}

}  // namespace

std::string geojson_geometry(const Outline& outline) {
  std::string json;
  if (outline.size() == 1) {
    json += R"({"type":"Polygon","coordinates":)";
    append(json, outline.front());
  } else {
    json += R"({"type":"MultiPolygon","coordinates":)";
    append(json, outline);
  }
  json += '}';
  return json;
}

void append_feature(std::string& json, std::size_t row, std::string_view geometry,
                    const Table* measurements) {
  json += row == 0 ? "\n" : ",\n";
  json += R"({"type":"Feature","geometry":)";
  json += geometry;
  json += R"(,"properties":{"objectType":"detection","measurements":)";
  append_measurements(json, measurements, row);
  json += "}}";
}

std::string encode_geojson(const Image& objects, const Table* measurements) {
  const std::vector<Outline> outlines = trace_outlines(objects, kMaxGeoJsonCorners);
  std::string json(kGeoJsonStart);
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    append_feature(json, i, geojson_geometry(outlines[i]), measurements);
    if (json.size() > kMaxGeoJsonBytes) {
      refuse("the {} objects take over {} MiB", outlines.size(), kMaxGeoJsonBytes >> 20);
    }
  }
  json += kGeoJsonEnd;
  return json;
}

}  // namespace cytomill
