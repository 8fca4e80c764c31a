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
struct SlidePlan {
  SlidePlan(Request asked, SpoolFolder& folder, const SlideLimits& server_limits,
            TileExecutor& executor);

  [[nodiscard]] const View& view() const { return *views.front(); }
  // For outlines in the pixels of level 0.
  [[nodiscard]] OutlineFrame frame_of(const OutlineSource& source) const;

  Request request;
  const SlideLimits& slide_limits;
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
  void open_pages(SpoolFolder& folder, TileExecutor& executor);
  [[nodiscard]] int choose_level() const;
  void add_view(std::size_t input, int level);
  [[nodiscard]] int choose_tile() const;
  [[nodiscard]] std::string way_to_fit() const;
};

// Each sends the results, and completes the summary.
void run_in_tiles(SlidePlan& slide_plan, SpoolFolder& folder, TileExecutor& executor,
                  ResultSink& sink);
void run_in_one_piece(SlidePlan& slide_plan, TileExecutor& executor, ResultSink& sink);

}  // namespace cytomill::slide
