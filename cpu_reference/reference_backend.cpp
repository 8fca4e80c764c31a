#include "cpu_reference/reference_backend.h"

#include <utility>

#include "cpu_reference/step_context.h"

namespace cytomill {
namespace reference {

Outcome run_step(const Call& call) {
  using StepFunction = Outcome (*)(const Call&);
  if (const std::optional<PointOp> op = point_op(call.step)) {
    return {map_pixels(call.input(), *op, call.other())};
  }
  static const std::map<std::string, StepFunction> functions = {
      {"normalize", normalize},
      {"crop", crop},
      {"resize", resize},
      {"gaussian", gaussian},
      {"mean", mean},
      {"median", median},
      {"sharpen", sharpen},
      {"convolve", convolve},
      {"laplacian", edge_filter},
      {"roberts", edge_filter},
      {"sobel", edge_filter},
      {"prewitt", edge_filter},
      {"canny", canny},
      {"threshold", threshold},
      {"erode", morphology_filter},
      {"dilate", morphology_filter},
      {"open", morphology_filter},
      {"close", morphology_filter},
      {"tophat", morphology_filter},
      {"stats", statistics},
      {"focus", statistics},
      {"label", label},
      {"fill_holes", fill_holes},
      {"distance", distance},
      {"peaks", peaks},
      {"watershed", watershed},
      {"cutout", cutout},
      {"regions", regions},
      {"merge_regions", merge_regions},
      {"measure", measure},
      {"filter", filter},
      {"paint", paint},
      {"overlay", overlay},
  };
  return functions.at(call.step.spec->name)(call);
}

namespace {

struct HostResident final : Resident {
  explicit HostResident(Data held) : data(std::move(held)) {}
  Data data;
};

const Data& data_of(const Resident& resident) {
  return static_cast<const HostResident&>(resident).data;
}

class ReferenceLane final : public Lane {
 public:
  void begin_stage(const std::string& name) override {
    end_stage();
    stages_.push_back({name, now_ms()});
  }

  ResidentPtr load(Decoded input) override {
    return std::make_unique<HostResident>(std::get<Image>(std::move(input)));
  }

  ResidentPtr convert(const Resident& from, Type to) override {
    return std::make_unique<HostResident>(reference::convert(std::get<Image>(data_of(from)), to));
  }

  StageResult run(std::span<const Step> steps, std::span<const Resident* const> operands) override {
    std::vector<const Data*> data;
    for (const Resident* operand : operands) data.push_back(&data_of(*operand));
    Outcome outcome = run_step({steps.front(), data});
    StageResult stage{std::make_unique<HostResident>(std::move(outcome.result))};
    for (const auto& entry : outcome.values) {
      stage.values[steps.front().value_name(entry.first)] = [value = entry.second] {
        return value;
      };
    }
    return stage;
  }

  Data fetch(const Resident& result) override {
    const Data& data = data_of(result);
    if (const auto* image = std::get_if<Image>(&data)) return image->clone();
    return std::get<Table>(data);
  }

  std::vector<StageTime> finish() override {
    end_stage();
    return std::exchange(stages_, {});
  }

  void abandon() noexcept override { stages_.clear(); }

 private:
  void end_stage() {
    if (!stages_.empty()) stages_.back().ms = now_ms() - stages_.back().start_ms;
  }

  std::vector<StageTime> stages_;
};

class ReferenceBackend final : public Backend {
 public:
  [[nodiscard]] std::string_view name() const override { return "reference"; }
  std::unique_ptr<Lane> make_lane() override { return std::make_unique<ReferenceLane>(); }
};

}  // namespace
}  // namespace reference

std::unique_ptr<Backend> make_reference_backend() {
  return std::make_unique<reference::ReferenceBackend>();
}

}  // namespace cytomill
