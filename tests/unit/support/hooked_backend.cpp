#include "tests/unit/support/hooked_backend.h"

#include <algorithm>
#include <utility>

#include "cpu_reference/reference_backend.h"
#include "tests/unit/support/host_jpeg.h"

namespace cytomill::test {
namespace {

using Action = HookedBackend::Action;
using Hook = HookedBackend::Hook;

struct Pixels final : BackendValue {
  explicit Pixels(Image decoded) : image(std::move(decoded)) {}
  Image image;
};

class HookedLane final : public Lane {
 public:
  HookedLane(const Hook& hook, std::unique_ptr<Lane> inner)
      : hook_(hook), inner_(std::move(inner)) {}

  void begin_stage(const std::string& name) override { inner_->begin_stage(name); }
  BackendValuePtr load(Decoded input) override {
    Image& image = std::holds_alternative<Image>(input)
                       ? std::get<Image>(input)
                       : static_cast<Pixels&>(*std::get<BackendValuePtr>(input)).image;
    width_ = image.width();
    hook_(Action::kAllocate, width_);
    return inner_->load(std::move(image));
  }
  BackendValuePtr convert(const BackendValue& from, Type to) override {
    return inner_->convert(from, to);
  }
  StageResult run(std::span<const Step> steps,
                  std::span<const BackendValue* const> operands) override {
    hook_(Action::kLaunch, width_);
    return inner_->run(steps, operands);
  }
  Data fetch(const BackendValue& result) override { return inner_->fetch(result); }
  std::vector<StageTime> finish() override {
    hook_(Action::kWait, width_);
    return inner_->finish();
  }
  void abandon() noexcept override { inner_->abandon(); }

 private:
  const Hook& hook_;
  std::unique_ptr<Lane> inner_;
  int width_ = 0;
};

class HookedDecoder final : public BatchDecoder {
 public:
  explicit HookedDecoder(const Hook& hook) : hook_(hook) {}

  [[nodiscard]] std::string_view name() const override { return "batched"; }
  [[nodiscard]] std::size_t batch_size(std::size_t waiting) const override {
    return std::min<std::size_t>(waiting, 4);
  }
  Batch decode(std::span<const Source* const> sources) override {
    Batch batch{{}, {"decode", now_ms()}};
    for (const Source* source : sources) {
      hook_(Action::kDecode, source->shape.width);
      std::optional<Image> image = decode_as_a_gpu_does(*source);
      batch.images.push_back(image ? std::make_unique<Pixels>(std::move(*image)) : nullptr);
    }
    return batch;
  }

 private:
  const Hook& hook_;
};

}  // namespace

HookedBackend::HookedBackend(Hook hook, int device)
    : hook_(std::move(hook)), device_(device), reference_(make_reference_backend()) {}

bool HookedBackend::decodes(const Source& source) const {
  return source.format == Format::kJpeg || source.jpeg_tiles != nullptr;
}

std::unique_ptr<Lane> HookedBackend::make_lane() {
  return std::make_unique<HookedLane>(hook_, reference_->make_lane());
}

std::unique_ptr<BatchDecoder> HookedBackend::make_decoder() {
  return std::make_unique<HookedDecoder>(hook_);
}

std::vector<DeviceStatus> HookedBackend::devices() const {
  return {{.index = device_, .name = "hooked"}};
}

}  // namespace cytomill::test
