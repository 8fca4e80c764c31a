#include "server/backends.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/base/refuse.h"
#include "core/base/text.h"
#include "cpu/cpu_backend.h"
#include "cpu_reference/reference_backend.h"
#include "gpu/gpu_backend.h"

namespace cytomill {
namespace {

int gpu_lanes(const Config& config) {
  constexpr int kDefaultStreams = 12;
  return config.streams > 0 ? config.streams : kDefaultStreams;
}

CpuOptions cpu_options(const Config& config) {
  CpuOptions options{.threads = config.workers};
  options.kept_bytes = std::min(options.kept_bytes, config.max_queue_bytes / 8);
  return options;
}

}  // namespace

Backends::Backends(const Config& config, const StartGpus& start_gpus)
    : cpu_(make_cpu_backend(cpu_options(config))), reference_(make_reference_backend()) {
  const bool wants_gpu = config.backend == "auto" || config.backend == "gpu";
  const std::string reason =
      wants_gpu ? open_gpus(config, start_gpus) : "it was started with --backend " + config.backend;
  if (gpus_.empty() && config.backend == "gpu") {
    throw Error(ErrorCode::kNotOffered, "--backend gpu cannot be used: " + reason);
  }
  if (gpus_.empty()) why_no_gpu_ = reason;

  for (const auto& gpu : gpus_) options_.push_back({gpu.get(), gpu_lanes(config), config.decoders});
  options_.push_back({cpu_.get(), config.workers, 0});
  options_.insert(config.backend == "reference" ? options_.begin() : options_.end(),
                  {reference_.get(), config.workers, 0});
  BackendOptions& chosen = options_.front();
  if (config.streams > 0) chosen.lanes = config.streams;
  explanation_ = fmt::format("back end {}, with {} lanes{}: {}", chosen.backend->name(),
                             chosen.lanes, gpus_.size() > 1 ? " on each GPU" : "", reason);
}

std::string Backends::open_gpus(const Config& config, const StartGpus& start_gpus) {
  GpuOptions options = config.gpu;
  // Enough for a full load of fields, so that the pool does not grow while they wait.
  options.first_pool_bytes = std::uint64_t{2} << 30;
  options.lanes = gpu_lanes(config);
  options.decoders = config.decoders;
  std::vector<std::string> opened;
  std::vector<std::string> failed;
  std::vector<std::string> faults;
  for (GpuStart& start : start_gpus(options, config.devices)) {
    if (!start.fault.empty()) faults.push_back("GPU fault: " + start.fault);
    if (!start.backend && !config.devices.empty()) {
      throw Error(ErrorCode::kNotOffered, "--devices cannot be used: " + start.explanation);
    }
    (start.backend ? opened : failed).push_back(start.explanation);
    if (start.backend) gpus_.push_back(std::move(start.backend));
  }
  if (!opened.empty()) warnings_ = failed;
  warnings_.insert(warnings_.end(), faults.begin(), faults.end());
  return fmt::format("{}", fmt::join(opened.empty() ? failed : opened, "; "));
}

Backend& Backends::find(std::string_view name) const {
  const std::string wanted = lowercase(name);
  if (wanted.empty() || wanted == "auto") return *options_.front().backend;
  if (wanted == "cpu") return *cpu_;
  if (wanted == "reference") return *reference_;
  if (wanted != "gpu") {
    refuse("there is no back end called {}{}", quote(name),
           spelling_advice(name, {"auto", "gpu", "cpu", "reference"}));
  }
  if (gpus_.empty()) {
    throw Error(ErrorCode::kNotOffered, "this server has no gpu back end: " + why_no_gpu_);
  }
  return *gpus_.front();
}

}  // namespace cytomill
