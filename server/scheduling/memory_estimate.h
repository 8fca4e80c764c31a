#pragma once

#include <cstdint>

#include "server/scheduling/job.h"

namespace cytomill {

// The most memory that a job holds from decoding to its reply, apart from its files. It leaves out
// what depends on the objects found: execute() reserves that, and geojson_bytes() gives the
// outlines'.
MemoryEstimate estimate_memory(const Job& job);
// The same, where execution_memory() of the job's plan is known already.
MemoryEstimate estimate_memory(const Job& job, MemoryEstimate execution);

}  // namespace cytomill
