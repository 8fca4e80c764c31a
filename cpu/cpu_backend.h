#pragma once

// The back end for machines with no GPU. docs/cpu.md explains how it works.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "pipeline/execute/backend.h"

namespace cytomill {

// The back end's settings, none of which changes a result.
struct CpuOptions {
  // How many threads all lanes share. 0 for as many as the process has cores.
  int threads = 0;
  // The smallest band, because less work is not worth waking a thread for.
  std::int64_t least_band_pixels = 1 << 16;
  // The most freed memory that is kept for later requests.
  std::size_t kept_bytes = std::size_t{1} << 30;
  // For networks: one of Convolver::instruction_sets(), or empty for the fastest.
  std::string_view instruction_set{};
};

// Makes the back end, which uses threads and SIMD, and calls the reference where it has nothing
// faster.
std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options = {});

// The steps that it has a function for. A test holds them against the catalogue.
std::vector<std::string> cpu_step_names();

}  // namespace cytomill
