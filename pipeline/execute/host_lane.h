#pragma once

// The part of a lane that the cpu and reference back ends share: both run each step at once, on the
// host, so the clock alone times their stages.

#include <string>
#include <utility>
#include <vector>

#include "pipeline/execute/backend.h"

namespace cytomill {

class HostLane : public Lane {
 public:
  // As on the GPU, stages of one name that follow each other are timed as one.
  void begin_stage(const std::string& name) final {
    if (!stages_.empty() && stages_.back().name == name) return;
    end_stage();
    stages_.push_back({name, now_ms()});
  }

  std::vector<StageTime> finish() final {
    end_stage();
    return std::exchange(stages_, {});
  }

  void abandon() noexcept final { stages_.clear(); }

 private:
  void end_stage() {
    if (!stages_.empty()) stages_.back().ms = now_ms() - stages_.back().start_ms;
  }

  std::vector<StageTime> stages_;
};

}  // namespace cytomill
