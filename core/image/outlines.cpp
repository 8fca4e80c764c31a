#include "core/image/outlines.h"

#include <utility>

#include "core/base/refuse.h"
#include "core/image/components.h"
#include "core/image/label_numbers.h"

namespace cytomill {
namespace {

class Tracer {
 public:
  Tracer(const Image& labels, std::size_t max_corners)
      : labels_(labels),
        pieces_(find_components(labels.labels(), 4)),
        top_is_traced_(Image::zeros(labels.shape().plane(Type::kMask))),
        corners_{max_corners} {}

  Outlines trace() && {
    Outlines outlines{numbers_in(labels_), {}};
    std::vector<std::size_t> place_in_outline;  // By piece.
    for_each_point(labels_.shape(), [&](Point p) {
      const Label piece = piece_at_[p];
      if (piece == 0 || piece_at_[{p.x, p.y - 1}] == piece || top_is_traced_.is_set(p.x, p.y))
        return;
      const Label rank = rank_of(labels_.labels()[p], outlines.labels);
      if (rank > outlines.shapes.size()) outlines.shapes.resize(rank);
      Outline& outline = outlines.shapes[rank - 1];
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
  Ring follow(Point start, Label piece) {
    return follow_ring(
        start, corners_, [&](Point p) { return piece_at_[p] == piece; },
        [&](Point p) { top_is_traced_.set(p.x, p.y); });
  }

  const Image& labels_;
  Labelling pieces_;
  LabelView piece_at_ = pieces_.labels.labels();
  Image top_is_traced_;
  CornerCount corners_;
};

}  // namespace

void CornerCount::add() {
  if (++count > most) refuse("the outlines have over {} corners", most);
}

Outlines trace_outlines(const Image& objects, std::size_t max_corners) {
  if (objects.type() != Type::kMask) return Tracer(objects, max_corners).trace();
  const Labelling parts = find_components(objects.labels(), 8);
  return Tracer(parts.labels, max_corners).trace();
}

}  // namespace cytomill
