#pragma once

#include <memory_resource>
#include <optional>

#include "codec/jpeg/mosaic.h"
#include "core/image/rect.h"

namespace cytomill::slide {

// An input or a result of which any part can be had without running a step. Thread-safe.
class RegionSource {
 public:
  virtual ~RegionSource() = default;

  // The objects of a result are numbered from 1 for this area alone. An input's keep their numbers.
  [[nodiscard]] virtual Image read(const Rect& area, std::pmr::memory_resource* memory) const = 0;
  // The same pixels, still coded, if a batch decoder could make them.
  [[nodiscard]] virtual std::optional<Mosaic> read_mosaic(const Rect& /*area*/, int /*strips*/,
                                                          std::pmr::memory_resource*) const {
    return std::nullopt;
  }
};

}  // namespace cytomill::slide
