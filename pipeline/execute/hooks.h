#pragma once

#include <cstdint>

namespace cytomill {

// What a running request answers to. Each call may throw, which ends the request.
class ExecutionHooks {
 public:
  virtual ~ExecutionHooks() = default;

  // Called before each stage, and as a CancellationCheck within it.
  virtual void check_wanted() {}
  // Announces host memory that the plan could not foresee, because it depends on the pixels. The
  // request holds the largest such amount until it ends.
  virtual void reserve(std::uint64_t /*bytes*/) {}
};

}  // namespace cytomill
