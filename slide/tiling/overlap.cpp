#include "slide/tiling/overlap.h"

#include <algorithm>
#include <cmath>

namespace cytomill::slide {

Overlap Overlap::choose(std::optional<int> given, const Plan& plan, int tile,
                        const SlideLimits& limits) {
  constexpr int kLeast = 256;
  // This is left for the halos of filters and networks.
  constexpr int kOtherHalos = 256;
  if (given) return {*given, *given};
  // The halos of steps that read each other's results add up.
  const auto chained = std::ranges::count_if(plan.stages, [](const Stage& stage) {
    return stage.steps.front().tiling().kind == Tiling::Kind::kPerClump;
  });
  const std::int64_t pixels =
      std::min<std::int64_t>(limits.piece_pixels, limits.tile_bytes / kWindowPixelBytes);
  const int room = (static_cast<int>(std::sqrt(pixels)) - tile) / 2 - kOtherHalos;
  return {std::max(kLeast, room / std::max(static_cast<int>(chained), 1)), kLeast};
}

}  // namespace cytomill::slide
