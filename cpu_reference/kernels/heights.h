#pragma once

// The inputs of peaks and watershed.

#include "core/math/flood.h"
#include "cpu_reference/step_context.h"

namespace cytomill::reference {

using Heights = Rows<const std::uint32_t>;

// Turns samples into keys that sort as they do.
inline Image heights_of(const Image& image, bool invert) {
  Image keys(image.shape().plane(kTypeOf<std::uint32_t>));
  const Rows<std::uint32_t> rows = keys.rows<std::uint32_t>();
  with_sample_type(image.type(), [&]<class Sample>(Sample) {
    for_each_point(image.shape(),
                   [&](Point p) { rows[p] = height_key(image.row<Sample>(p.y)[p.x], invert); });
  });
  return keys;
}

// The step's mask, or else the whole image.
inline LabelView mask_of(const StepContext& context) {
  const Image* mask = context.operand("mask");
  return mask != nullptr ? mask->labels()
                         : LabelView::everywhere(context.input().width(), context.input().height());
}

}  // namespace cytomill::reference
