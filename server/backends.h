#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/execute/backend.h"
#include "server/config.h"
#include "server/scheduling/scheduler.h"

namespace cytomill {

// Opens GPUs as start_gpu_backends does. Tests put pretend ones in its place.
using StartGpus = std::function<std::vector<GpuStart>(const GpuOptions&, std::span<const int>)>;

// The back ends that this server offers: the GPUs if they were chosen, and always cpu and the
// reference.
class Backends {
 public:
  // Throws if a GPU is demanded and cannot be used.
  explicit Backends(const Config& config, const StartGpus& start_gpus = start_gpu_backends);

  // The back ends, with the default first. Each GPU has an entry of its own, under the same name.
  [[nodiscard]] const std::vector<BackendOptions>& all() const { return options_; }

  // Finds a back end by a request's name for it. Refuses one that is unknown or not offered.
  [[nodiscard]] Backend& find(std::string_view name) const;

  // For the log: what was chosen and why, and which GPUs were left out.
  [[nodiscard]] const std::string& explanation() const { return explanation_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // Returns what was found, in words.
  std::string open_gpus(const Config& config, const StartGpus& start_gpus);

  std::vector<std::unique_ptr<Backend>> gpus_;
  std::unique_ptr<Backend> cpu_;
  std::unique_ptr<Backend> reference_;
  std::string why_no_gpu_;
  std::vector<BackendOptions> options_;
  std::string explanation_;
  std::vector<std::string> warnings_;
};

}  // namespace cytomill
