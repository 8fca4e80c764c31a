#pragma once

// The heights that peaks and watershed work on.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/math/flood.h"
#include "cpu/runs/runs.h"
#include "cpu/runtime/step_context.h"

namespace cytomill::cpu {

// The heights within a step's mask, on a grid with a frame one pixel wide, so that a neighbour is a
// fixed offset away and needs no check. The height is 0 outside the mask and on the frame.
class PaddedHeights {
 public:
  // Indexes the grid, which has under 2^32 cells.
  using Cell = std::uint32_t;

  PaddedHeights(const StepContext& context, bool invert);

  // The mask's runs, labelled by its 4-connected parts.
  [[nodiscard]] const Runs& runs() const { return runs_; }
  [[nodiscard]] const RunsByLabel& parts() const { return parts_; }

  [[nodiscard]] std::size_t cells() const { return heights_.size(); }
  [[nodiscard]] Cell cell_of(Point p) const { return Cell{pitch_} * (p.y + 1) + (p.x + 1); }
  // The offset to a cell's neighbour on one side, as beside() numbers them. It is unsigned, and
  // wraps around when it is added.
  [[nodiscard]] Cell step(int side) const { return cell_of(beside({}, side)) - cell_of({}); }
  [[nodiscard]] std::uint32_t height(Cell cell) const { return heights_[cell]; }

  // Calls visit(cell, point) for each pixel of a run.
  template <class Visit>
  void for_each_cell(Run run, const Visit& visit) const {
    cancellation_point(run.length());
    Cell cell = cell_of({run.start, run.y});
    for (int x = run.start; x < run.end; ++x) visit(cell++, Point{x, run.y});
  }
  template <class Visit>
  void for_each_cell(Label part, const Visit& visit) const {
    for (const std::uint32_t index : parts_[part]) for_each_cell(runs_.all()[index], visit);
  }

 private:
  Runs runs_;
  RunsByLabel parts_;
  Cell pitch_;
  Buffer<std::uint32_t> heights_;
};

}  // namespace cytomill::cpu
