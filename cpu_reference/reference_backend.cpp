#include "cpu_reference/reference_backend.h"

#include <utility>

#include "cpu_reference/step_table.h"
#include "pipeline/execute/host_lane.h"
#include "pipeline/execute/step_table.h"

namespace cytomill {
namespace reference {
namespace {

const StepTable<StepEntry>& step_table() {
  static const StepTable<StepEntry> table(steps_in_all_files());
  return table;
}

}  // namespace

Outcome run_step(const StepContext& context) {
  if (const std::optional<PointOp> op = point_op(context.step)) {
    return {map_pixels(context.input(), *op, context.other())};
  }
  return step_table().at(context.step).run(context);
}

double row_scratch_bytes(const Step& step) {
  constexpr double kBytesPerSample = 40;
  const Shape& input = step.input_shape();
  return kBytesPerSample * std::max(input.width, step.shape.width) *
         std::max(input.channels, step.shape.channels);
}

double small_scratch_bytes(const Step& step) {
  return 32.0 * step.input_shape().height + (64 << 10);
}

Scratch scratch_of(const Step& step) {
  const auto own = point_op(step) ? nullptr : step_table().at(step).scratch;
  Scratch scratch = own != nullptr ? own(step) : Scratch();
  scratch.bytes += row_scratch_bytes(step) + small_scratch_bytes(step);
  return scratch;
}

namespace {

struct HostValue final : BackendValue {
  explicit HostValue(Data held) : data(std::move(held)) {}
  Data data;
};

const Data& data_of(const BackendValue& value) {
  return static_cast<const HostValue&>(value).data;
}

class ReferenceLane final : public HostLane {
 public:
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
    if (const auto* table = std::get_if<Table>(&data)) return *table;
    return std::get<Partial>(data);
  }
};

class ReferenceBackend final : public Backend {
 public:
  [[nodiscard]] std::string_view name() const override { return "reference"; }
  [[nodiscard]] Scratch scratch_of(const Step& step) const override {
    return reference::scratch_of(step);
  }
  std::unique_ptr<Lane> make_lane() override { return std::make_unique<ReferenceLane>(); }
};

}  // namespace
}  // namespace reference

std::unique_ptr<Backend> make_reference_backend() {
  return std::make_unique<reference::ReferenceBackend>();
}

std::vector<std::string> reference_step_names() {
  return reference::step_table().names();
}

}  // namespace cytomill
