#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "slide/gatherer.h"
#include "slide/placement.h"

namespace cytomill::slide {

// Traces each object once all its runs are in, and keeps its GeoJSON geometry in the spool.
class Outliner final : public Gatherer {
 public:
  Outliner(Context& context, Slot labels, const Placement& placement)
      : Gatherer(context, labels), placement_(placement), file_(context.folder) {}

  Needs begin_pass(int) override;
  void take(const TilePixels& pixels) override;
  [[nodiscard]] const char* stage() const override { return "outline"; }

  [[nodiscard]] std::size_t count() const { return places_.size(); }
  // Of the object in that row, from 0.
  [[nodiscard]] std::string geometry(std::size_t row) const;

 private:
  struct Place {
    std::uint64_t offset;
    std::uint64_t size;
  };

  Placement placement_;
  SpoolFile file_;
  Assembly<std::vector<Run>> assembly_;
  std::vector<Place> places_;
};

}  // namespace cytomill::slide
