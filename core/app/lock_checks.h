#pragma once

#include <absl/synchronization/mutex.h>

namespace cytomill {

// Debian's Abseil looks for deadlocks each time that gRPC takes a lock, and does so under one lock
// for the whole process. A program that makes many calls turns that off as it starts.
inline void skip_deadlock_checks() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

}  // namespace cytomill
