#pragma once

// Tracing objects' outlines as polygons.

#include <array>
#include <cstddef>
#include <vector>

#include "core/image/image.h"
#include "core/image/rows.h"

namespace cytomill {

// The corners of a path along pixels' edges, where (x, y) is that pixel's top left. The last one
// joins the first. No ring crosses or touches itself.
using Ring = std::vector<Point>;
// A 4-connected piece: its outside, which runs from +x towards +y, and then its holes, which run
// the other way.
using Polygon = std::vector<Ring>;
using Outline = std::vector<Polygon>;

struct CornerCount {
  std::size_t most;
  std::size_t count = 0;

  // Counts a corner, and refuses one past the limit.
  void add();
};

// Walks from the top left of `start`, whose top is on the ring, with the piece on the right. It
// calls pass_top(pixel) for each top that it passes. Where the piece touches itself at a corner,
// turning left first makes the pocket behind it a hole, and so keeps the ring from touching itself.
template <class IsInPiece, class PassTop>
Ring follow_ring(Point start, CornerCount& corners, const IsInPiece& is_in_piece,
                 const PassTop& pass_top) {
  // By heading, from +x, each a right turn from the one before.
  constexpr std::array<Point, 4> kAhead = {{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  constexpr std::array<Point, 4> kPixelAheadOnRight = {{{0, 0}, {-1, 0}, {-1, -1}, {0, -1}}};
  constexpr std::size_t kEast = 0;
  Ring ring;
  Point at = start;
  std::size_t heading = kEast;
  const auto has_piece_on_right = [&](std::size_t way) {
    return is_in_piece(Point{at.x + kPixelAheadOnRight[way].x, at.y + kPixelAheadOnRight[way].y});
  };
  do {
    if (heading == kEast) pass_top(at);
    at = {at.x + kAhead[heading].x, at.y + kAhead[heading].y};
    const std::size_t left = (heading + 3) % 4;
    const bool turns_left = has_piece_on_right(left);
    if (!turns_left && has_piece_on_right(heading)) continue;
    heading = turns_left ? left : (heading + 1) % 4;
    corners.add();
    ring.push_back(at);
  } while (at.x != start.x || at.y != start.y || heading != kEast);
  return ring;
}

// Both lists have an entry for each object, in the order of their labels.
struct Outlines {
  std::vector<Label> labels;
  std::vector<Outline> shapes;
};

// Traces the objects of a label image, or the 8-connected parts of a mask. Refuses more than
// `max_corners` corners in all.
Outlines trace_outlines(const Image& objects, std::size_t max_corners);

}  // namespace cytomill
