#pragma once

// What each file in steps/ includes to list its steps. Point steps need no entry.

#include <cstdint>
#include <string_view>
#include <vector>

#include "gpu/shared.h"
#include "pipeline/plan/step_cost.h"

namespace cytomill::gpu {

// Where a step's kernels can apply the point steps beside it.
enum class Fuses : std::uint8_t {
  kNone,
  kAfter,
  kAround,  // Before it too, if a tile with its whole halo fits in shared memory.
};

struct StepEntry {
  std::string_view name;
  // It queues its kernels on the stream and returns at once, unless it must know how many objects
  // there are.
  StageResult (*run)(const StepContext&);
  Fuses fuses;
  // In device memory. Null for a step that takes only small buffers.
  Scratch (*scratch)(const Step&) = nullptr;
};

// The pixels of a step's main input, with room for any padding of rows or columns.
inline double padded_pixels_of(const Step& step) {
  const Shape& input = step.input_shape();
  return 1.0 * round_up(input.width, 128) * round_up(input.height + 1, 16);
}

inline double padded_samples_of(const Step& step) {
  return padded_pixels_of(step) * step.input_shape().channels;
}

template <int kBytes>
Scratch scratch_per_pixel(const Step& step) {
  return {kBytes * padded_pixels_of(step)};
}

}  // namespace cytomill::gpu

#include "gpu/step_files.h"
