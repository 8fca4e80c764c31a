#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "codec/geojson.h"
#include "pipeline/plan/outline_source.h"
#include "slide/process.h"
#include "slide/read/view.h"

namespace cytomill::slide {

// A request fitted to its slide: what to read, and in what pieces. Making one refuses all that can
// be told without pixels.
struct Commission {
  Commission(Request asked, SpoolFolder& folder, const Bounds& server_bounds, Host& host);

  [[nodiscard]] const View& view() const { return *views.front(); }
  // For outlines in the pixels of level 0.
  [[nodiscard]] OutlineFrame frame_of(const OutlineSource& source) const;

  Request request;
  const Bounds& bounds;
  std::vector<std::unique_ptr<Slide>> pages;  // By input, as are the next three.
  std::vector<std::shared_ptr<const View>> views;
  std::vector<Shape> shapes;
  std::vector<double> pixel_sizes_um;
  Rect region;
  Plan plan;  // For the whole view, with no step fused. Outputs after the summary's serve
              // `outlines`.
  std::optional<OutlineSource> outlines;
  int tile = 0;  // 0 for one piece.
  Summary summary;

 private:
  void open_pages(SpoolFolder& folder, Host& host);
  [[nodiscard]] int choose_level() const;
  void add_view(std::size_t input, int level);
  [[nodiscard]] int choose_tile() const;
  [[nodiscard]] std::string way_to_fit() const;
};

// Each sends the results, and completes the summary.
void run_in_tiles(Commission& commission, SpoolFolder& folder, Host& host, Receiver& receiver);
void run_in_one_piece(Commission& commission, Host& host, Receiver& receiver);

}  // namespace cytomill::slide
