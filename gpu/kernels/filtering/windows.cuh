#pragma once

// How a filter reads around a strip: one channel of one column, kStripRows rows long.
// at.row(dy)(dx) is the sample dx pixels to the right of the strip, and dy below its first row.

#include "core/math/pixel.h"
#include "core/math/stencil.h"
#include "gpu/kernels/filtering/tile_layout.h"
#include "gpu/runtime/device_image.h"

namespace cytomill::gpu {

// A window on a tile in shared memory, whose halo already holds the border.
template <class Sample>
struct SharedWindow {
  const Sample* origin;
  int pitch;
  int channels;

  __device__ auto row(int dy) const {
    return [centre = origin + dy * pitch, step = channels](int dx) { return centre[dx * step]; };
  }
};

// A window on the image itself, in global memory.
template <class Sample>
struct DirectWindow {
  const Raster& image;
  Border border;
  int x;
  int channel;
  int y;

  __device__ auto row(int dy) const {
    const Sample* samples = image.row<Sample>(fold(y + dy, image.height, border)) + channel;
    return [samples, this](int dx) {
      return samples[fold(x + dx, image.width, border) * image.channels];
    };
  }
};

// Calls visit(row, neighbourhood) down the strip, reading each sample of it once.
template <class G, class Window, class Visit>
__device__ void walk_3x3(const Window& at, const Visit& visit) {
  const auto read = [&](int dy) {
    const auto row = at.row(dy);
    return typename Neighbourhood<G>::Row{row(-1), row(0), row(1)};
  };
  Neighbourhood<G> around{{}, read(-1), read(0)};
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) {
    around = {around.level, around.below, read(row + 1)};
    visit(row, around);
  }
}

}  // namespace cytomill::gpu
