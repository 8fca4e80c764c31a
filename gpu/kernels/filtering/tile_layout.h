#pragma once

// How tiles.cuh shares out an image, and its shared memory.

#include <cstddef>

#include "core/image/shape.h"

namespace cytomill::gpu {

inline constexpr int kTileWidth =
    128;  // In pixels, as a mask's stride is, so every word is written.
inline constexpr int kTileThreads = 256;
inline constexpr int kStripRows = 8;
inline constexpr int kMaxSharedRadius = 8;
// What every GPU gives a block without being asked.
inline constexpr std::size_t kSharedBytes = std::size_t{48} * 1024;

struct TileLayout {
  int rows = 0;        // A multiple of kStripRows. 0 if not even one strip fits.
  int halo_bytes = 0;  // On each side of an input row.
  int input_pitch = 0;
  int input_bytes = 0;  // 0 if the input is not copied to shared memory.
  int result_pitch = 0;

  [[nodiscard]] std::size_t shared_bytes() const { return input_bytes + rows * result_pitch; }
};

// The layout for a filter that reads global memory itself.
TileLayout direct_layout(const Shape& result);
// The layout for a filter that reads `radius` pixels around a tile from shared memory.
TileLayout shared_layout(const Shape& input, const Shape& result, int radius);

inline bool fits_shared_memory(const Shape& input, const Shape& result, int radius) {
  return shared_layout(input, result, radius).rows > 0;
}

// A tile holds a mask's pixels as u8.
inline Shape as_samples(const Shape& shape) {
  return shape.type == Type::kMask ? shape.with(Type::kU8) : shape;
}

inline std::size_t count_tiles(const Shape& shape, int tile_rows) {
  return static_cast<std::size_t>(divide_up(shape.width, kTileWidth)) *
         divide_up(shape.height, tile_rows);
}

}  // namespace cytomill::gpu
