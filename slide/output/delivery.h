#pragma once

// Sends results to the ResultSink, in parts that fit gRPC's default limit of 4 MiB.

#include <cstddef>
#include <functional>
#include <string>

#include "slide/output/result_sink.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {

// Sends `area` of a result, from an image of `window`.
void send_pixels(ResultSink& sink, const std::string& name, const Image& pixels, const Rect& window,
                 const Rect& area);

void send_table(ResultSink& sink, const std::string& name, const Table& table);

// An object's outline, as GeoJSON's geometry.
struct Feature {
  Label label;
  std::string geometry;
};

// Sends a GeoJSON file with a feature for each row. `feature_of` takes a row, from 0.
// `measurements` may be null.
void send_geojson(ResultSink& sink, std::size_t rows,
                  const std::function<Feature(std::size_t)>& feature_of, const Table* measurements);

// Makes a reducer that sends each tile's part of a node's pixels.
TileReducerPtr make_sender(TilingContext& context, Slot slot, ResultSink& sink, std::string name);

}  // namespace cytomill::slide
