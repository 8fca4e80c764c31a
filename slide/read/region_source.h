#pragma once

#include <memory_resource>
#include <optional>

#include "codec/jpeg/tiles.h"
#include "core/image/rect.h"

namespace cytomill::slide {

// An input or a result of which any area can be read without running a step. Thread-safe.
class RegionSource {
 public:
  virtual ~RegionSource() = default;

  // Reads an area. The objects of a result are numbered from 1 for this area alone, but an input's
  // keep their numbers.
  [[nodiscard]] virtual Image read(const Rect& area, std::pmr::memory_resource* memory) const = 0;
  // Reads an area without decoding it, if a batch decoder could decode it.
  [[nodiscard]] virtual std::optional<JpegTiles> read_jpeg_tiles(const Rect& /*area*/) const {
    return std::nullopt;
  }
};

}  // namespace cytomill::slide
