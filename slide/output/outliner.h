#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codec/geojson.h"
#include "slide/output/delivery.h"
#include "slide/output/level_transform.h"
#include "slide/reduce/tile_reducer.h"

namespace cytomill::slide {

// Traces each object once all its runs are in, and keeps its GeoJSON geometry in the spool.
class Outliner final : public TileReducer {
 public:
  Outliner(TilingContext& context, Slot labels, const LevelTransform& transform,
           const OutlineFrame& frame)
      : TileReducer(context, labels), transform_(transform), frame_(frame), file_(context.folder) {}

  void begin_pass(int) override;
  void take(TileJob& job) override;
  void end_pass(int) override;
  [[nodiscard]] const char* stage() const override { return "outline"; }

  // If an object was too large to trace, there are no outlines, and a warning says so.
  [[nodiscard]] bool is_past_limit() const { return is_past_limit_; }
  [[nodiscard]] std::size_t count() const { return places_.size(); }
  // The outline of the object in that row, from 0.
  [[nodiscard]] Feature feature(std::size_t row) const;

 private:
  struct Place {
    std::uint64_t offset;
    std::uint64_t size;
  };

  // Adds one tile's runs of an object, and traces it if they were the last. Nothing until then, or
  // if it is too large.
  std::optional<Outline> add_part(Label object, std::vector<Run> runs);

  LevelTransform transform_;
  OutlineFrame frame_;
  std::atomic<bool> is_past_limit_ = false;
  std::string warning_;
  SpoolFile file_;
  PartialObjectMerger<std::vector<Run>> merger_;
  std::vector<Place> places_;
};

}  // namespace cytomill::slide
