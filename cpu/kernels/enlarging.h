#pragma once

// resize for u8 that grows along both axes, where each result lies between two samples of each.

#include "core/image/shape.h"
#include "core/math/resize.h"
#include "cpu/runtime/lazy_image.h"

namespace cytomill::cpu {

bool enlarges_bytes(const Shape& from, const Shape& to);
LazyImage enlarge_bytes(const LazyImage& input, const Shape& result, const Resize& resize);

}  // namespace cytomill::cpu
