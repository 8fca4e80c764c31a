#pragma once

// The method of cutout, written once for all back ends.

#include "core/image/orientation.h"
#include "pipeline/steps/arguments.h"

namespace cytomill {

// The step cutout, in terms of a back end's operations on masks:
//
//   complement(a), both(a, b), either(a, b), without(a, b), fill_holes(a)
//   any_within(a, before, after)   set where `a` has a pixel from `before` less in x and y to
//                                  `after` more
//   nearest(a, point)              the pixel of `a` nearest the point, and the first of equals
//   connected(a, b)                the 4-connected parts of `a` that have a pixel of `b`
template <class Operations, class Mask>
Mask cut_out(const Operations& masks, const Mask& edges, const Arguments& arguments) {
  // The square that is too wide for a gap reaches this far from its place, each way.
  const int gap = arguments.integer("gap");
  const int near = gap / 2;
  const int far = gap - near;

  const Mask blocked = masks.any_within(edges, near, far);
  const Mask free = masks.complement(blocked);
  const Mask start = masks.nearest(free, Point{arguments.integer("x"), arguments.integer("y")});
  // If the area leaks, this is empty, and so is all that follows from it.
  const Mask places = masks.connected(masks.both(free, masks.fill_holes(blocked)), start);

  // Going from places back to pixels mirrors the square.
  const Mask covered = masks.any_within(places, far, near);
  const Mask elsewhere = masks.any_within(masks.without(free, places), far, near);
  const Mask nooks =
      masks.without(masks.any_within(covered, 2 * gap, 2 * gap), masks.either(edges, elsewhere));
  const Mask area = masks.connected(masks.either(covered, nooks), places);
  return masks.fill_holes(masks.either(area, masks.both(edges, masks.any_within(area, 1, 1))));
}

}  // namespace cytomill
