#pragma once

#include <cstdint>

#include "server/scheduling/job.h"

namespace cytomill {

Engine engine_of(const Backend& backend);

// For Job::memory_estimate. It leaves out what depends on the objects found: execute() reserves
// that, and geojson_bytes() gives the outlines'. `threads` is how many the cpu back end has.
std::uint64_t memory_estimate(const Job& job, int threads);

}  // namespace cytomill
