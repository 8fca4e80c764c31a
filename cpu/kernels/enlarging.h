#pragma once

// resize for u8 that grows along both axes, where each result lies between two samples of each.

#include "core/image/shape.h"
#include "cpu/runtime/lazy_image.h"

namespace cytomill::cpu {

bool enlarges_bytes(const Shape& from, const Shape& to);
LazyImage enlarge_bytes(const LazyImage& input, const Shape& result);

}  // namespace cytomill::cpu
