// Alone in its file, because CUB is slow to compile.

#include "gpu/prefix_sum.h"

#include <cub/device/device_scan.cuh>

namespace cytomill::gpu {

void prefix_sum(Stream& stream, std::uint32_t* numbers, std::size_t count) {
  std::size_t bytes = 0;
  const auto scan = [&](void* scratch) {
    check(cub::DeviceScan::ExclusiveSum(scratch, bytes, numbers, static_cast<int>(count),
                                        stream.get()),
          "numbering objects");
  };
  scan(nullptr);
  scan(stream.allocate(bytes).as<void>());
}

}  // namespace cytomill::gpu
