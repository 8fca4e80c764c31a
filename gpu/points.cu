#include "gpu/points.cuh"

namespace cytomill::gpu {
namespace {

constexpr int kTileRows = 32;

__global__ void __launch_bounds__(kTileThreads)
    map_tiles(const __grid_constant__ PointRun run, Raster from, Raster to) {
  map_region(run, from, to, tile_of_block(from, kTileRows));
}

}  // namespace

DeviceImagePtr map_pixels(Stream& stream, const DeviceImage& input, const PointRun& run,
                          std::optional<Type> type) {
  const Shape shape = run.result_for(input.shape);
  DeviceImagePtr result = stream.allocate(shape.with(type.value_or(shape.type)));
  launch(stream, map_tiles, count_tiles(shape, kTileRows), kTileThreads, run, input.raster(),
         result->raster());
  return result;
}

}  // namespace cytomill::gpu
