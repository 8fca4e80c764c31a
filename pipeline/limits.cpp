#include "pipeline/limits.h"

#include "core/base/refuse.h"

namespace cytomill {

void Limits::check_steps(std::size_t count) const {
  if (count > steps)
    refuse(Limit::kSteps, "there are more steps than the limit of {} (--max-steps)", steps);
}

void Limits::check_outputs(std::size_t count) const {
  if (count > outputs) {
    refuse(Limit::kOutputs, "there are more outputs than the limit of {} (--max-outputs)", outputs);
  }
}

void Limits::check_objects(std::size_t count) const {
  if (count > objects) {
    refuse(Limit::kObjects, "there are {} objects; the limit is {} (--max-objects)", count,
           objects);
  }
}

void Limits::check_kernel_size(int size) const {
  if (size > kernel_size) {
    refuse(Limit::kKernelSize, "its kernel is {} pixels wide; the limit is {} (--max-kernel-size)",
           size, kernel_size);
  }
}

void Limits::check_work(std::uint64_t operations) const {
  if (operations > work) {
    refuse(Limit::kWork, "the request's work is about {} operations; the limit is {} (--max-work)",
           operations, work);
  }
}

}  // namespace cytomill
