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

Image assembled(const Mosaic& mosaic) {
  Image image = Image::zeros(mosaic.shape);
  for (const auto& [piece, area] : mosaic.pieces)
    paste(dynamic_cast<const Pixels&>(*piece).image, area.corner(), image, {});
  return image;
}

Image pixels_of(Decoded input) {
  if (auto* image = std::get_if<Image>(&input)) return std::move(*image);
  BackendValue& value = *std::get<BackendValuePtr>(input);
  if (const auto* mosaic = dynamic_cast<const Mosaic*>(&value)) return assembled(*mosaic);
  return std::move(dynamic_cast<Pixels&>(value).image);
}

class HookedLane final : public Lane {
 public:
  HookedLane(const Hook& hook, Shelf& shelf, std::unique_ptr<Lane> inner)
      : hook_(hook), shelf_(shelf), inner_(std::move(inner)) {}

  void begin_stage(const std::string& name) override { inner_->begin_stage(name); }
  BackendValuePtr load(Decoded input) override {
    Image image = pixels_of(std::move(input));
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
  ShelvedImage shelve(const BackendValue& result) override {
    const auto pixels = std::make_shared<Pixels>(std::get<Image>(fetch(result)));
    return shelf_.put(pixels, pixels->image.shape().bytes());
  }
  std::vector<StageTime> finish() override {
    hook_(Action::kWait, width_);
    return inner_->finish();
  }
  void abandon() noexcept override { inner_->abandon(); }

 private:
  const Hook& hook_;
  Shelf& shelf_;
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

HookedBackend::HookedBackend(Hook hook, int device, std::uint64_t shelf_bytes)
    : hook_(std::move(hook)),
      device_(device),
      shelf_(shelf_bytes),
      reference_(make_reference_backend()) {}

bool HookedBackend::decodes(const Source& source) const {
  return source.format == Format::kJpeg || source.jpeg_tiles != nullptr;
}

std::unique_ptr<Lane> HookedBackend::make_lane() {
  return std::make_unique<HookedLane>(hook_, shelf_, reference_->make_lane());
}

std::unique_ptr<BatchDecoder> HookedBackend::make_decoder() {
  return std::make_unique<HookedDecoder>(hook_);
}

std::vector<DeviceStatus> HookedBackend::devices() const {
  return {{.index = device_, .name = "hooked"}};
}

}  // namespace cytomill::test
