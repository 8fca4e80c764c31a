#include "gpu/kernels/filtering/tile_layout.h"

namespace cytomill::gpu {
namespace {

constexpr int kMostRows = 4 * kStripRows;

int pixel_bytes(const Shape& shape) {
  return shape.channels * bits_per_sample(as_samples(shape).type) / 8;
}

}  // namespace

TileLayout direct_layout(const Shape& result) {
  return {.rows = kMostRows, .result_pitch = kTileWidth * pixel_bytes(result)};
}

TileLayout shared_layout(const Shape& input, const Shape& result, int radius) {
  if (radius > kMaxSharedRadius) return {};
  TileLayout layout = direct_layout(result);
  // The halo is filled four pixels or 16 bytes at a time.
  layout.halo_bytes = round_up(round_up(radius, 4) * pixel_bytes(input), 16);
  layout.input_pitch = kTileWidth * pixel_bytes(input) + 2 * layout.halo_bytes;
  for (; layout.rows > 0; layout.rows -= kStripRows) {
    layout.input_bytes = (layout.rows + 2 * radius) * layout.input_pitch;
    if (layout.shared_bytes() <= kSharedBytes) break;
  }
  return layout;
}

}  // namespace cytomill::gpu
