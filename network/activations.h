#pragma once

// Activations in memory, and the arithmetic on them that the CPU and the GPU both compile.

#include <cstddef>
#include <cstdint>

#include "core/math/host_device.h"
#include "core/math/pixel.h"
#include "network/network.h"

namespace cytomill::network {

// One block of one pixel's channels.
struct alignas(kBlock) Cell {
  std::uint8_t channels[kBlock];
};

CYTOMILL_HOST_DEVICE inline Cell cell_of(int level) {
  Cell cell;
  for (std::uint8_t& channel : cell.channels) channel = static_cast<std::uint8_t>(level);
  return cell;
}

// A rectangle of a tensor, as a plane of cells for each block. Positions count from the whole
// image's corner.
struct Planes {
  Cell* cells;
  int left;
  int top;
  int width;
  int height;
  int blocks;

  [[nodiscard]] CYTOMILL_HOST_DEVICE bool holds(int x, int y) const {
    return x >= left && x < left + width && y >= top && y < top + height;
  }
  [[nodiscard]] CYTOMILL_HOST_DEVICE Cell& at(int block, int x, int y) const {
    return cells[(static_cast<std::ptrdiff_t>(block) * height + (y - top)) * width + (x - left)];
  }
};

// One block of a layer's input.
struct InputBlock {
  Planes planes;
  int block;
  int doublings;

  // The planes hold every pixel of the image that the layer needs, so any other is padding.
  [[nodiscard]] CYTOMILL_HOST_DEVICE Cell read(int x, int y, const Cell& padding) const {
    x >>= doublings;
    y >>= doublings;
    return planes.holds(x, y) ? planes.at(block, x, y) : padding;
  }
};

struct LayerInput {
  Planes sources[kMostSources];
  int doublings[kMostSources];
  int blocks;

  [[nodiscard]] CYTOMILL_HOST_DEVICE InputBlock operator[](int block) const {
    int source = 0;
    while (block >= sources[source].blocks) block -= sources[source++].blocks;
    return {sources[source], block, doublings[source]};
  }
};

// Turns a sum into an activation, as ONNX Runtime does: in f32, with ties going to even.
CYTOMILL_HOST_DEVICE inline std::uint8_t requantize(std::int32_t sum, float scale, int zero_point) {
  // Adding this leaves the rounded number in a float's lowest bits.
  constexpr float kNoFraction = 0x1.8p23F;
  const float level = clamped(static_cast<float>(sum) * scale, static_cast<float>(-zero_point),
                              static_cast<float>(255 - zero_point));
  return static_cast<std::uint8_t>(same_bits<std::int32_t>(level + kNoFraction) + zero_point);
}

}  // namespace cytomill::network
