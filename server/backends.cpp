#include "server/backends.h"

#include <utility>

#include "core/refuse.h"
#include "core/text.h"
#include "cpu/cpu_backend.h"
#include "cpu_reference/reference_backend.h"
#include "gpu/gpu_backend.h"
#include "server/log.h"

namespace cytomill {
namespace {

constexpr int kDefaultGpuStreams = 8;

}  // namespace

Backends::Backends(const Config& config)
    : cpu_(make_cpu_backend({.threads = config.workers})), reference_(make_reference_backend()) {
  GpuStart start{nullptr, "it was started with --backend " + config.backend};
  if (config.backend == "auto" || config.backend == "gpu") {
    GpuOptions gpu = config.gpu;
    gpu.streams = (config.streams > 0 ? config.streams : kDefaultGpuStreams) + config.decoders;
    start = start_gpu_backend(gpu);
  }
  gpu_ = std::move(start.backend);
  if (!gpu_ && config.backend == "gpu") {
    throw Error(ErrorCode::kNotOffered, "--backend gpu cannot be used: " + start.explanation);
  }

  if (gpu_) {
    options_.push_back({gpu_.get(), kDefaultGpuStreams, config.decoders});
  } else {
    why_no_gpu_ = start.explanation;
  }
  options_.push_back({cpu_.get(), config.workers, 0});
  options_.insert(config.backend == "reference" ? options_.begin() : options_.end(),
                  {reference_.get(), config.workers, 0});
  BackendOptions& chosen = options_.front();
  if (config.streams > 0) chosen.lanes = config.streams;
  log(LogLevel::kInfo, fmt::format("back end {}, with {} lanes: {}", chosen.backend->name(),
                                   chosen.lanes, start.explanation));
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
  if (!gpu_) throw Error(ErrorCode::kNotOffered, "this server has no gpu back end: " + why_no_gpu_);
  return *gpu_;
}

}  // namespace cytomill
