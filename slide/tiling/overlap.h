#pragma once

// How far beyond a tile its window may reach to hold a clump whole, and the memory that this takes.

#include <cstdint>
#include <optional>

#include "pipeline/plan/plan.h"
#include "slide/tile_executor.h"

namespace cytomill::slide {

// What a thread holds for each pixel of its window, outside a lane: the inputs, a few results, and
// their runs.
inline constexpr std::uint64_t kWindowPixelBytes = 40;

struct Overlap {
  // The request's own overlap, or else the widest that memory allows for this plan and tile.
  static Overlap choose(std::optional<int> given, const Plan& plan, int tile,
                        const SlideLimits& limits);

  // The halo for a clump whose box has that longer side.
  [[nodiscard]] int halo_for(int side) const { return side <= most ? side : for_larger; }

  int most = 0;  // The largest clump that comes out exactly.
  // A larger clump cannot be exact, so it is not worth the widest halo, unless that was asked for.
  int for_larger = 0;
};

}  // namespace cytomill::slide
