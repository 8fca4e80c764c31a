#pragma once

#include <memory_resource>

#include "core/rect.h"

namespace cytomill::slide {

// An input or a result of which any part can be had without running a step. Thread-safe.
class Plane {
 public:
  virtual ~Plane() = default;

  // Labels are numbered from 1 for this area alone, because steps size their tables by the highest.
  [[nodiscard]] virtual Image read(const Rect& area, std::pmr::memory_resource* memory) const = 0;
};

}  // namespace cytomill::slide
