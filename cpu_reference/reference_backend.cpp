#include "cpu_reference/reference_backend.h"

#include <utility>

#include "cpu_reference/step_context.h"

namespace cytomill {
namespace reference {

Outcome run_step(const StepContext& context) {
  using StepFunction = Outcome (*)(const StepContext&);
  if (const std::optional<PointOp> op = point_op(context.step)) {
    return {map_pixels(context.input(), *op, context.other())};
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
  return functions.at(context.step.spec->name)(context);
}

namespace {

struct HostValue final : BackendValue {
  explicit HostValue(Data held) : data(std::move(held)) {}
  Data data;
};

const Data& data_of(const BackendValue& value) {
  return static_cast<const HostValue&>(value).data;
}

class ReferenceLane final : public Lane {
 public:
  void begin_stage(const std::string& name) override {
    end_stage();
    stages_.push_back({name, now_ms()});
  }

  BackendValuePtr load(Decoded input) override {
    return std::make_unique<HostValue>(std::get<Image>(std::move(input)));
  }

  BackendValuePtr convert(const BackendValue& from, Type to) override {
    return std::make_unique<HostValue>(reference::convert(std::get<Image>(data_of(from)), to));
  }

  StageResult run(std::span<const Step> steps,
                  std::span<const BackendValue* const> operands) override {
    std::vector<const Data*> data;
    for (const BackendValue* operand : operands) data.push_back(&data_of(*operand));
    Outcome outcome = run_step({steps.front(), data});
    StageResult stage{std::make_unique<HostValue>(std::move(outcome.result))};
    for (const auto& entry : outcome.values) {
      stage.values[steps.front().value_name(entry.first)] = [value = entry.second] {
        return value;
      };
    }
    return stage;
  }

  Data fetch(const BackendValue& result) override {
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
