#pragma once

// What a whole plan asks of a server: its steps' costs, added up and held against the limits.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/execute/backend.h"
#include "pipeline/plan/plan.h"

namespace cytomill {

// An argument that uses an earlier step's value counts as the least that it may be.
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
  std::uint64_t scratch_bytes = 0;  // While it runs.
  std::uint64_t table_bytes = 0;    // From then on, with the copies on its way into a reply.
};

// Refuses more objects than the plan's limit.
ObjectsCost objects_cost(const Plan& plan, const Step& step, std::size_t count);

}  // namespace cytomill
