#include "gpu/gpu_backend.h"

#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include "gpu/codec/jpeg_decoder.h"
#include "gpu/codec/label_runs.h"
#include "gpu/codec/mask_deflate.h"
#include "gpu/kernels/points.h"
#include "gpu/runtime/device.h"
#include "gpu/runtime/shelving.h"
#include "gpu/runtime/stages.h"
#include "gpu/runtime/stream.h"
#include "gpu/self_test.h"
#include "pipeline/plan/step_cost.h"

namespace cytomill {
namespace gpu {
namespace {

class GpuLane final : public Lane {
 public:
  explicit GpuLane(Device& device) : device_(device), stream_(device, device.workspace_bytes()) {}

  void begin_stage(const std::string& name) override { stream_.begin_stage(name); }

  BackendValuePtr load(Decoded input) override {
    if (auto* image = std::get_if<Image>(&input)) return stream_.upload(std::move(*image));
    BackendValuePtr decoded = std::get<BackendValuePtr>(std::move(input));
    if (const auto* mosaic = dynamic_cast<const Mosaic*>(decoded.get()))
      return assemble(stream_, *mosaic);
    stream_.adopt(static_cast<DeviceImage&>(*decoded).buffer);
    return decoded;
  }

  BackendValuePtr convert(const BackendValue& from, Type to) override {
    return map_pixels(stream_, as_image(from), {}, to);
  }

  StageResult run(std::span<const Step> steps,
                  std::span<const BackendValue* const> operands) override {
    for (const Step& step : steps) stream_.pace(step_work(step));
    return run_stage(stream_, steps, operands);
  }

  Data fetch(const BackendValue& result) override {
    if (const auto* pending = dynamic_cast<const PendingData*>(&result)) {
      stream_.begin_stage("download");
      return pending->read();
    }
    return stream_.download(as_image(result));
  }

  Data fetch_for_file(const BackendValue& result) override {
    const DeviceImage& image = as_image(result);
    if (image.shape.type == Type::kMask) return download_deflated(stream_, image);
    if (std::optional<LabelRuns> runs = download_runs(stream_, image)) return std::move(*runs);
    return stream_.download(image);
  }

  ShelvedImage shelve(const BackendValue& result) override {
    return gpu::shelve(stream_, device_, as_image(result));
  }

  std::vector<StageTime> finish() override { return stream_.finish(); }
  void abandon() noexcept override { stream_.abandon(); }

 private:
  Device& device_;
  Stream stream_;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(int index, const GpuOptions& options) : device_(index, options) {}

  // Returns how JPEG files will be decoded, in words. Sets `fault` if the decoder fails its check.
  std::string prepare(const GpuOptions& options, std::string& fault) {
    grow_pool(options.first_pool_bytes);
    GpuLane lane(device_);
    warm_up(*this, lane);
    if (!options.decodes_jpeg) return "JPEG on the CPU, as asked";
    try {
      fault = find_decoder_fault(*make_jpeg_decoder(device_), lane);
    } catch (const Error& error) {
      fault = error.what();
    }
    decodes_jpeg_ = fault.empty();
    return decodes_jpeg_ ? "JPEG on the GPU" : "JPEG on the CPU, because " + fault;
  }

  [[nodiscard]] std::string_view name() const override { return "gpu"; }
  std::unique_ptr<Lane> make_lane() override { return std::make_unique<GpuLane>(device_); }

  [[nodiscard]] std::size_t fused_length(std::span<const Step> chain) const override {
    return stage_length(chain);
  }

  [[nodiscard]] Scratch scratch_of(const Step& step) const override {
    return gpu::scratch_of(step);
  }
  [[nodiscard]] MemoryModel memory_model() const override { return {.device_bytes = pool_bytes_}; }

  std::unique_ptr<BatchDecoder> make_decoder() override {
    return decodes_jpeg_ ? make_jpeg_decoder(device_) : nullptr;
  }

  [[nodiscard]] bool decodes(const Source& source) const override {
    return decodes_jpeg_ && suits_jpeg_decoder(source);
  }

  [[nodiscard]] bool decodes_jpeg_tiles() const override { return decodes_jpeg_; }

  std::pmr::memory_resource* host_memory() override { return device_.pinned_memory(); }
  Shelf* shelf() override { return &device_.shelf(); }

  [[nodiscard]] std::vector<DeviceStatus> devices() const override {
    DeviceStatus status = device_.status();
    status.decodes_jpeg = decodes_jpeg_;
    return {status};
  }

  void push_profiler_range(const char* name) const override { nvtxRangePushA(name); }
  void pop_profiler_range() const override { nvtxRangePop(); }

 private:
  // The pool keeps what it has once been given.
  void grow_pool(std::uint64_t bytes) {
    if (bytes > 0) Stream(device_).allocate(std::min(bytes, device_.pool().budget_bytes() / 4));
  }

  Device device_;
  std::uint64_t pool_bytes_ = device_.pool().budget_bytes();
  bool decodes_jpeg_ = false;
};

// With CUDA's default of 8 queues, lanes wait behind the decoders that share theirs. Each queue
// lengthens the start, and a GPU has only a few hundred for all of its processes. This must come
// before any other CUDA call.
void ask_for_queues(const GpuOptions& options) {
  if (options.lanes == 0) return;
  const int streams = options.lanes + options.decoders;
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(std::min(streams + 1, 32)).c_str(), 0);
}

}  // namespace
}  // namespace gpu

GpuStart start_gpu_backend(const GpuOptions& options, int device) {
  gpu::ask_for_queues(options);
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (driver_version == 0) return {nullptr, "no NVIDIA driver is installed"};
  std::unique_ptr<gpu::GpuBackend> backend;
  std::string fault;
  try {
    backend = std::make_unique<gpu::GpuBackend>(device, options);
    const std::string jpeg = backend->prepare(options, fault);
    std::string explanation =
        fmt::format("device {} is {}, with {}", device, backend->devices().front().name, jpeg);
    return {std::move(backend), std::move(explanation), std::move(fault)};
  } catch (const Error& error) {
    // A GPU that cannot even be opened is absent, busy or too old, which is no fault of ours.
    return {nullptr, fmt::format("device {}: {}", device, error.what()),
            backend ? error.what() : ""};
  }
}

std::vector<GpuStart> start_gpu_backends(const GpuOptions& options, std::span<const int> devices) {
  std::vector<int> indices(devices.begin(), devices.end());
  if (indices.empty()) {
    gpu::ask_for_queues(options);
    // If this fails, opening the first device says why.
    int visible = 0;
    cudaGetDeviceCount(&visible);
    indices.resize(std::max(visible, 1));
    std::iota(indices.begin(), indices.end(), 0);
  }
  std::vector<GpuStart> starts;
  starts.reserve(indices.size());
  for (const int index : indices) starts.push_back(start_gpu_backend(options, index));
  return starts;
}

std::vector<std::string> gpu_step_names() {
  return gpu::step_names();
}

}  // namespace cytomill
