#pragma once

#include <optional>

#include "core/image/label_runs.h"
#include "gpu/runtime/stream.h"

namespace cytomill::gpu {

// Queues a copy of the labels' runs to the host. Keep the result, and do not read it, until the
// request ends. Nothing if the pinned memory has no room for them.
std::optional<LabelRuns> download_runs(Stream& stream, const DeviceImage& labels);

}  // namespace cytomill::gpu
