#include "core/outlines.h"

#include <array>
#include <utility>

#include "core/components.h"
#include "core/refuse.h"

namespace cytomill {
namespace {

// By heading, from +x, each a right turn from the one before.
constexpr std::array<Point, 4> kAhead = {{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
constexpr std::array<Point, 4> kPixelAheadOnRight = {{{0, 0}, {-1, 0}, {-1, -1}, {0, -1}}};
constexpr std::size_t kEast = 0;

class Tracer {
 public:
  Tracer(const Image& labels, std::size_t max_corners)
      : labels_(labels),
        pieces_(find_components(labels.labels(), 4)),
        top_is_traced_(Image::zeros(labels.shape().plane(Type::kMask))),
        max_corners_(max_corners) {}

  std::vector<Outline> trace() && {
    std::vector<Outline> outlines;
    std::vector<std::size_t> place_in_outline;  // By piece.
    for_each_point(labels_.shape(), [&](Point p) {
      const Label piece = piece_at_[p];
      if (piece == 0 || piece_at_[{p.x, p.y - 1}] == piece || top_is_traced_.is_set(p.x, p.y))
        return;
      const Label label = labels_.labels()[p];
      if (label > outlines.size()) outlines.resize(label);
      Outline& outline = outlines[label - 1];
      // Pieces are numbered in raster order, and each is first met on its outside.
      if (piece > place_in_outline.size()) {
        place_in_outline.push_back(outline.size());
        outline.emplace_back();
      }
      outline[place_in_outline[piece - 1]].push_back(follow(p, piece));
    });
    return outlines;
  }

 private:
  // Walks with the piece on the right. Where the piece touches itself at a corner, turning left
  // first makes the pocket behind it a hole, and so keeps the ring from touching itself.
  Ring follow(Point start, Label piece) {
    Ring ring;
    Point at = start;
    std::size_t heading = kEast;
    const auto has_piece_on_right = [&](std::size_t way) {
      return piece_at_[{at.x + kPixelAheadOnRight[way].x, at.y + kPixelAheadOnRight[way].y}] ==
             piece;
    };
    do {
      if (heading == kEast) top_is_traced_.set(at.x, at.y);
      at = {at.x + kAhead[heading].x, at.y + kAhead[heading].y};
      const std::size_t left = (heading + 3) % 4;
      if (!has_piece_on_right(left) && has_piece_on_right(heading)) continue;
      heading = has_piece_on_right(left) ? left : (heading + 1) % 4;
      if (++corners_ > max_corners_) refuse("the outlines have over {} corners", max_corners_);
      ring.push_back(at);
    } while (at.x != start.x || at.y != start.y || heading != kEast);
    return ring;
  }

  const Image& labels_;
  Labelling pieces_;
  LabelView piece_at_ = pieces_.labels.labels();
  Image top_is_traced_;
  std::size_t max_corners_;
  std::size_t corners_ = 0;
};

}  // namespace

std::vector<Outline> trace_outlines(const Image& objects, std::size_t max_corners) {
  if (objects.type() != Type::kMask) return Tracer(objects, max_corners).trace();
  const Labelling parts = find_components(objects.labels(), 8);
  return Tracer(parts.labels, max_corners).trace();
}

}  // namespace cytomill
