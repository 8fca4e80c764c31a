#pragma once

#include "core/image/rows.h"

namespace cytomill::cpu {

// The pixels of row y from `start` up to `end`, which have one label.
struct Run {
  int y;
  int start;
  int end;
  Label label;

  [[nodiscard]] int length() const { return end - start; }
};

}  // namespace cytomill::cpu
