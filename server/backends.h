#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "pipeline/backend.h"
#include "server/config.h"
#include "server/scheduler.h"

namespace cytomill {

// The back ends that this server offers: the GPU if it was chosen, and always cpu and the
// reference.
class Backends {
 public:
  // Logs what it chose and why. Throws if the GPU is demanded and cannot be used.
  explicit Backends(const Config& config);

  // The default comes first.
  [[nodiscard]] const std::vector<BackendOptions>& all() const { return options_; }

  // By a request's name for it. Refuses one that is unknown or not offered.
  [[nodiscard]] Backend& find(std::string_view name) const;

 private:
  std::unique_ptr<Backend> gpu_;
  std::unique_ptr<Backend> cpu_;
  std::unique_ptr<Backend> reference_;
  std::string why_no_gpu_;
  std::vector<BackendOptions> options_;
};

}  // namespace cytomill
