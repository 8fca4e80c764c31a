#pragma once

#include <cstdint>

namespace cytomill {

// A running request calls these to check for cancellation, and to reserve memory. Each may throw,
// which ends the request.
class ExecutionHooks {
 public:
  virtual ~ExecutionHooks() = default;

  // Throws if the request is no longer wanted. It is called before each stage, and as a
  // CancellationCheck within it.
  virtual void check_wanted() {}
  // Announces host memory that the plan could not foresee, because it depends on the pixels. The
  // request holds the largest such amount until it ends.
  virtual void reserve(std::uint64_t /*bytes*/) {}
};

}  // namespace cytomill
