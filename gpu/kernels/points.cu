// The kernel for a run of point steps alone.

#include "gpu/kernels/points.cuh"

namespace cytomill::gpu {
namespace {

__global__ void __launch_bounds__(kTileThreads)
    map_tiles(const __grid_constant__ PointRun run, Raster from, Raster to, int rows) {
  map_region(run, from, to, tile_of_block(from, rows));
}

}  // namespace

DeviceImagePtr map_pixels(Stream& stream, const DeviceImage& input, const PointRun& run,
                          std::optional<Type> type) {
  const Shape shape = run.result_for(input.shape);
  DeviceImagePtr result = stream.allocate(shape.with(type.value_or(shape.type)));
  if (map_bytes(stream, input, run, *result)) return result;
  if (map_bytes_to_lab(stream, input, run, *result)) return result;
  // A small image needs a thread for every quad to fill the GPU.
  const int rows = shape.pixels() < (1 << 22) ? kTileThreads * kQuad / kTileWidth : 32;
  launch(stream, map_tiles, count_tiles(shape, rows), kTileThreads, run, input.raster(),
         result->raster(), rows);
  return result;
}

}  // namespace cytomill::gpu
