#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "pipeline/execute/backend.h"

namespace cytomill::test {

// The reference, dressed as a device with a batch decoder for JPEG files and a shelf. A hook runs
// before each thing that a device does, where a test can wait or throw.
class HookedBackend final : public Backend {
 public:
  enum class Action : std::uint8_t { kDecode, kAllocate, kLaunch, kWait };
  // Gets the width of the request's first input. Several threads call it at once.
  using Hook = std::function<void(Action, int width)>;

  explicit HookedBackend(Hook hook, int device = 0,
                         std::uint64_t shelf_bytes = std::uint64_t{1} << 30);

  [[nodiscard]] std::string_view name() const override { return "gpu"; }
  [[nodiscard]] Scratch scratch_of(const Step& step) const override {
    return reference_->scratch_of(step);
  }
  [[nodiscard]] bool decodes(const Source& source) const override;
  [[nodiscard]] bool decodes_jpeg_tiles() const override { return true; }
  std::unique_ptr<Lane> make_lane() override;
  std::unique_ptr<BatchDecoder> make_decoder() override;
  Shelf* shelf() override { return &shelf_; }
  [[nodiscard]] std::vector<DeviceStatus> devices() const override;

 private:
  Hook hook_;
  int device_;
  Shelf shelf_;
  std::unique_ptr<Backend> reference_;
};

}  // namespace cytomill::test
