#pragma once

// The work and memory of a whole plan: its steps' costs, added up and checked against the limits.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/execute/backend.h"
#include "pipeline/plan/plan.h"

namespace cytomill {

// The work of a step or a plan. A runtime argument counts as the least that it may be.
std::uint64_t work_of(const Step& step);
std::uint64_t work_of(const Plan& plan);
void check_kernel_size(const Step& step, const Limits& limits);

// Refuses a plan whose kernels or work are past its limits.
void check_limits(const Plan& plan);

// Fits a program to its images and its back end, and refuses it if it is past the limits, or if a
// result has more than `max_pixels`.
Plan plan_within(const Limits& limits, std::int64_t max_pixels, const Backend& backend,
                 Program program, std::span<const Shape> inputs,
                 std::vector<double> pixel_sizes_um = {});

struct MemoryEstimate {
  std::uint64_t host_bytes = 0;
  std::uint64_t device_bytes = 0;
};

// The most memory that execute() holds at one time on the plan's back end, with its inputs and
// outputs, but without what it reserves once the objects are counted.
MemoryEstimate execution_memory(const Plan& plan);

// What a step needs for the objects that it has found.
struct ObjectsCost {
  std::uint64_t work = 0;
  std::uint64_t scratch_bytes = 0;  // Held while the step runs.
  std::uint64_t table_bytes = 0;    // Held until the reply is sent, with the copies made for it.
};

// The cost of a step that has found `count` objects. Refuses more than the plan's limit.
ObjectsCost objects_cost(const Plan& plan, const Step& step, std::size_t count);

}  // namespace cytomill
