#include "gpu/gpu_backend.h"

#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "gpu/device.h"
#include "gpu/hardware_jpeg.h"
#include "gpu/points.h"
#include "gpu/self_test.h"
#include "gpu/stages.h"
#include "gpu/stream.h"

namespace cytomill {
namespace gpu {
namespace {

class GpuLane final : public Lane {
 public:
  explicit GpuLane(Device& device) : stream_(device) {}

  void begin_stage(const std::string& name) override { stream_.begin_stage(name); }

  ResidentPtr load(Decoded input) override {
    if (auto* image = std::get_if<Image>(&input)) return stream_.upload(std::move(*image));
    ResidentPtr decoded = std::get<ResidentPtr>(std::move(input));
    static_cast<DeviceImage&>(*decoded).buffer.move_to(stream_.get());
    return decoded;
  }

  ResidentPtr convert(const Resident& from, Type to) override {
    return map_pixels(stream_, static_cast<const DeviceImage&>(from), {}, to);
  }

  StageResult run(std::span<const Step> steps, std::span<const Resident* const> operands) override {
    return run_stage(stream_, steps, operands);
  }

  Data fetch(const Resident& result) override {
    if (const auto* table = dynamic_cast<const PendingTable*>(&result)) {
      stream_.begin_stage("download");
      return table->read();
    }
    return stream_.download(static_cast<const DeviceImage&>(result));
  }

  std::vector<StageTime> finish() override { return stream_.finish(); }
  void abandon() noexcept override { stream_.abandon(); }

 private:
  Stream stream_;
};

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const GpuOptions& options) : device_(0, options) {}

  // Returns how JPEG files will be decoded, in words.
  std::string prepare(bool wants_hardware_jpeg) {
    GpuLane lane(device_);
    warm_up(*this, lane);
    if (!wants_hardware_jpeg) return "JPEG on the CPU, as asked";
    try {
      jpeg_.emplace(device_);
      check_decoder(*jpeg_->make_decoder(), lane);
      return fmt::format("JPEG on {} hardware engines", jpeg_->engines());
    } catch (const Error& error) {
      jpeg_.reset();
      return fmt::format("JPEG on the CPU, because {}", error.what());
    }
  }

  [[nodiscard]] std::string_view name() const override { return "gpu"; }
  std::unique_ptr<Lane> make_lane() override { return std::make_unique<GpuLane>(device_); }

  [[nodiscard]] std::size_t fused_length(std::span<const Step> chain) const override {
    return stage_length(chain);
  }

  std::unique_ptr<BatchDecoder> make_decoder() override {
    return jpeg_ ? jpeg_->make_decoder() : nullptr;
  }

  [[nodiscard]] bool decodes(const Source& source) const override {
    return jpeg_ && HardwareJpeg::suits(source);
  }

  std::pmr::memory_resource* host_memory() override { return device_.pinned_memory(); }

  [[nodiscard]] std::vector<DeviceStatus> devices() const override {
    DeviceStatus status = device_.status();
    status.hardware_jpeg = jpeg_.has_value();
    return {status};
  }

  void push_profiler_range(const char* name) const override { nvtxRangePushA(name); }
  void pop_profiler_range() const override { nvtxRangePop(); }

 private:
  Device device_;
  std::optional<HardwareJpeg> jpeg_;
};

}  // namespace
}  // namespace gpu

GpuStart start_gpu_backend(const GpuOptions& options) {
  // With CUDA's default of 8 queues, lanes wait behind the decoders that share theirs. Each queue
  // lengthens the start, and a GPU has only a few hundred for all of its processes.
  if (options.streams > 0) {
    const std::string queues = std::to_string(std::min(options.streams + 1, 32));
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", queues.c_str(), 0);
  }
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (driver_version == 0) return {nullptr, "no NVIDIA driver is installed"};
  try {
    auto backend = std::make_unique<gpu::GpuBackend>(options);
    const std::string jpeg = backend->prepare(options.hardware_jpeg);
    std::string explanation = fmt::format("{}; {}", backend->devices().front().name, jpeg);
    return {std::move(backend), std::move(explanation)};
  } catch (const Error& error) {
    return {nullptr, error.what()};
  }
}

}  // namespace cytomill
