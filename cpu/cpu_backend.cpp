#include "cpu/cpu_backend.h"

#include <utility>

#include "core/app/machine.h"
#include "cpu/runtime/stages.h"
#include "cpu/shared.h"
#include "pipeline/execute/host_lane.h"

namespace cytomill {
namespace cpu {
namespace {

struct HostValue final : BackendValue {
  explicit HostValue(Data held) : data(std::make_shared<Data>(std::move(held))) {}
  std::shared_ptr<Data> data;
};

const std::shared_ptr<Data>& data_of(const BackendValue& value) {
  return static_cast<const HostValue&>(value).data;
}

// Lends a result's pixels to one more Image, so that fetching copies nothing. It lives until that
// image does.
class SharedPixels final : public std::pmr::memory_resource {
 public:
  static Image of(const std::shared_ptr<Data>& image) {
    return Image(std::get<Image>(*image).shape(), new SharedPixels(image));
  }

 private:
  explicit SharedPixels(std::shared_ptr<Data> image) : image_(std::move(image)) {}

  void* do_allocate(std::size_t, std::size_t) override { return std::get<Image>(*image_).data(); }
  void do_deallocate(void*, std::size_t, std::size_t) override { delete this; }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::shared_ptr<Data> image_;
};

class CpuLane final : public HostLane {
 public:
  explicit CpuLane(Workspace& workspace) : workspace_(workspace) {}

  BackendValuePtr load(Decoded input) override {
    return std::make_unique<HostValue>(std::get<Image>(std::move(input)));
  }

  BackendValuePtr convert(const BackendValue& from, Type to) override {
    const Workspace::Claim claim(workspace_);
    const LazyImage input = view(workspace_, std::get<Image>(*data_of(from)));
    return std::make_unique<HostValue>(compute(cpu::convert(input, to)));
  }

  StageResult run(std::span<const Step> steps,
                  std::span<const BackendValue* const> operands) override {
    const Workspace::Claim claim(workspace_);
    std::vector<const Data*> data;
    for (const BackendValue* operand : operands) data.push_back(data_of(*operand).get());
    Outcome outcome = run_stage(workspace_, steps, data);
    StageResult stage{std::make_unique<HostValue>(std::move(outcome.result))};
    for (const auto& entry : outcome.values) {
      stage.values[entry.first] = [value = entry.second] { return value; };
    }
    return stage;
  }

  Data fetch(const BackendValue& result) override {
    const std::shared_ptr<Data>& data = data_of(result);
    if (const auto* table = std::get_if<Table>(data.get())) return *table;
    if (const auto* partial = std::get_if<Partial>(data.get())) return *partial;
    return SharedPixels::of(data);
  }

 private:
  Workspace& workspace_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options)
      : workspace_(options), threads_(options.threads > 0 ? options.threads : usable_cores()) {}

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  std::unique_ptr<Lane> make_lane() override { return std::make_unique<CpuLane>(workspace_); }
  [[nodiscard]] std::size_t fused_length(std::span<const Step> chain) const override {
    return cpu::fused_length(chain);
  }
  [[nodiscard]] Scratch scratch_of(const Step& step) const override {
    return cpu::scratch_of(step, threads_);
  }
  [[nodiscard]] MemoryModel memory_model() const override {
    return {.rounding = 1.125, .copies_outputs = false};
  }
  std::pmr::memory_resource* host_memory() override { return workspace_.memory(); }

 private:
  Workspace workspace_;
  int threads_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  return std::make_unique<cpu::CpuBackend>(options);
}

std::vector<std::string> cpu_step_names() {
  return cpu::step_names();
}

}  // namespace cytomill
