// Finds the runs of each row of a label image, with a warp for each row.

#include "gpu/codec/label_runs.h"

#include "gpu/kernels/launch.cuh"

namespace cytomill::gpu {
namespace {

// For a whole warp. Calls visit(place, run) for each of the row's runs on one of the warp's
// threads, and returns their count.
template <class Visit>
__device__ std::uint32_t find_runs(const Label* row, int width, const Visit& visit) {
  constexpr int kLoads = 4;
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  std::uint32_t count = 0;
  for (int left = 0; left < width; left += kLoads * kWarpSize) {
    Label labels[kLoads];
    bool starts[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const int x = left + i * kWarpSize + lane;
      labels[i] = row[min(x, width - 1)];
      starts[i] = x == 0 || labels[i] != row[min(x, width) - 1];
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const std::uint32_t all = __ballot_sync(kWholeWarp, static_cast<int>(starts[i]));
      const auto x = static_cast<std::uint32_t>(left + i * kWarpSize + lane);
      if (starts[i]) visit(count + __popc(all & ((1U << lane) - 1)), LabelRuns::Run{x, labels[i]});
      count += __popc(all);
    }
  }
  return count;
}

// Writes across the bus are dear, so a row's first runs are gathered, and go in one.
__global__ void __launch_bounds__(Grid::kThreads)
    write_runs(Grid grid, Rows<const Label> labels, Rows<Label> buffer) {
  constexpr std::uint32_t kGathered = 127;
  __shared__ LabelRuns::Run gathered[Grid::kThreads / kWarpSize][kGathered];
  int lane = 0;
  int y = 0;
  if (!grid.locate(lane, y)) return;
  LabelRuns::Run* first_runs = gathered[threadIdx.x / kWarpSize];
  auto* head = reinterpret_cast<LabelRuns::Head*>(buffer[y]);
  auto* runs = reinterpret_cast<LabelRuns::Run*>(head + 1);
  const Label* row = labels[y];
  const std::uint32_t room = labels.width * sizeof(Label) / sizeof(LabelRuns::Run);
  const std::uint32_t count =
      find_runs(row, labels.width, [&](std::uint32_t place, LabelRuns::Run run) {
        if (place < kGathered) {
          first_runs[place] = run;
        } else if (place < room) {
          runs[place] = run;
        }
      });
  __syncwarp();
  if (lane == 0) head->count = count <= room ? count : 0;
  if (count <= room) {
    for (std::uint32_t i = lane; i < min(count, kGathered); i += kWarpSize) runs[i] = first_runs[i];
  } else {
    for (int x = lane; x < labels.width; x += kWarpSize) reinterpret_cast<Label*>(runs)[x] = row[x];
  }
}

}  // namespace

std::optional<LabelRuns> download_runs(Stream& stream, const DeviceImage& labels) {
  const Shape shape = LabelRuns::buffer_shape(labels.shape);
  std::optional<Image> buffer = stream.image_within_reach(shape);
  if (!buffer) return std::nullopt;
  stream.begin_stage("download");
  launch(stream, write_runs, Grid(kWarpSize, shape.height), labels.rows<const Label>(),
         Rows<Label>{buffer->row<Label>(0), shape.stride() / sizeof(Label), shape.width,
                     shape.height});
  return LabelRuns{labels.shape, std::move(*buffer)};
}

}  // namespace cytomill::gpu
