#include "slide/reduce/seams.h"

#include "core/base/disjoint_sets.h"

namespace cytomill::slide {
namespace {

void add_to_column(const Run& run, std::vector<Run>& column) {
  if (!column.empty() && column.back().end == run.y && column.back().label == run.label) {
    ++column.back().end;
  } else {
    column.push_back({0, run.y, run.y + 1, run.label});
  }
}

}  // namespace

void Seams::add(int tile, std::span<const Run> runs, Label count) {
  const Rect area = grid_.area(tile);
  Sides& sides = sides_[tile] = {};
  sides.count = count;
  for (const Run& run : runs) {
    if (run.y == area.top) sides.top.push_back(run);
    if (run.y == area.bottom - 1) sides.bottom.push_back(run);
    if (run.start == area.left) add_to_column(run, sides.left);
    if (run.end == area.right) add_to_column(run, sides.right);
  }
}

Seams::Components Seams::join() const {
  std::vector<std::uint32_t> firsts = {0};
  for (const Sides& sides : sides_) firsts.push_back(firsts.back() + sides.count);
  DisjointSets sets(firsts.back());

  // A side of several tiles in a row, with its pieces numbered through the whole image. Taking a
  // row of tiles as one finds the pieces that touch only where four tiles meet.
  const auto line = [&](std::vector<Run> Sides::* side, int first, int count) {
    std::vector<Run> runs;
    for (int tile = first; tile < first + count; ++tile) {
      for (Run run : sides_[tile].*side) {
        run.label += firsts[tile] - 1;
        runs.push_back(run);
      }
    }
    return runs;
  };
  const auto stitch = [&](const std::vector<Run>& before, const std::vector<Run>& after) {
    for_each_touching(before, after, slack_, [&](const Run& a, const Run& b) {
      sets.join(sets.root(a.label), sets.root(b.label));
    });
  };
  const int columns = grid_.columns();
  for (int tile = 1; tile < grid_.count(); ++tile) {
    if (tile % columns != 0) {
      stitch(line(&Sides::right, tile - 1, 1), line(&Sides::left, tile, 1));
    } else {
      stitch(line(&Sides::bottom, tile - columns, columns), line(&Sides::top, tile, columns));
    }
  }

  Components components{std::vector<std::vector<std::uint32_t>>(sides_.size()), firsts.back()};
  for (std::size_t tile = 0; tile < sides_.size(); ++tile) {
    components.of_piece[tile].reserve(sides_[tile].count);
    for (std::uint32_t piece = firsts[tile]; piece < firsts[tile + 1]; ++piece) {
      components.of_piece[tile].push_back(sets.root(piece));
    }
  }
  return components;
}

}  // namespace cytomill::slide
