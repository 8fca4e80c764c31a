#include "cpu/runtime/stages.h"

#include <map>
#include <string>
#include <utility>

#include "cpu/runtime/step_table.h"
#include "pipeline/execute/step_table.h"

namespace cytomill::cpu {
namespace {

// Each step of a stage holds a few rows for each band.
constexpr std::size_t kMostFusedSteps = 8;

LazyOutcome point_step(const StepContext& context) {
  const PointOp op = point_op(context.step).value_or(PointOp{});
  if (context.other() == nullptr) return {map_pixels(context.input, op)};
  return {map_pixels(context.input, op, view(context.workspace(), *context.other()))};
}

// A point step with logarithms or powers goes through a table of every u16 value.
BandScratch point_scratch(const Step& step) {
  constexpr double kTableBytes = 24 << 16;
  const bool is_costly = point_op(step).value_or(PointOp{}).is_costly();
  return {is_costly && step.input_shape().type == Type::kU16 ? kTableBytes : 0};
}

const StepTable<StepEntry>& step_table() {
  static const StepTable<StepEntry> table(steps_in_all_files());
  return table;
}

// Null if the reference runs the step.
const StepEntry* entry_for(const Step& step) {
  static constexpr StepEntry kPointStep = {"", point_step, Reads::kRowsOnce, point_scratch};
  if (point_op(step)) return &kPointStep;
  return step_table().find(step);
}

// Null unless the entry gives its result row by row.
StepEntry::ByRows by_rows(const StepEntry* entry) {
  const auto* function = entry != nullptr ? std::get_if<StepEntry::ByRows>(&entry->run) : nullptr;
  return function != nullptr ? *function : nullptr;
}

bool can_follow(const Step& before, const Step& step) {
  const StepEntry* entry = entry_for(step);
  return by_rows(entry_for(before)) != nullptr && entry != nullptr &&
         entry->reads == Reads::kRowsOnce;
}

}  // namespace

std::vector<std::string> step_names() {
  return step_table().names();
}

Scratch scratch_of(const Step& step, int threads) {
  constexpr std::int64_t kLeastBandPixels = 1 << 16;
  const StepEntry* entry = entry_for(step);
  if (entry == nullptr) return reference::scratch_of(step);
  const BandScratch own = entry->scratch != nullptr ? entry->scratch(step) : BandScratch();
  const Shape& input = step.input_shape();
  const auto bands = static_cast<double>(
      std::clamp<std::int64_t>(std::max(input.pixels(), step.shape.pixels()) / kLeastBandPixels, 1,
                               std::clamp(threads, 1, std::max(input.height, step.shape.height))));
  return {own.shared_bytes + reference::small_scratch_bytes(step) +
              bands * reference::row_scratch_bytes(step) +
              std::min(bands * own.threads.each, own.threads.most),
          own.bytes_per_object};
}

std::size_t fused_length(std::span<const Step> chain) {
  std::size_t length = 1;
  while (length < std::min(chain.size(), kMostFusedSteps) &&
         can_follow(chain[length - 1], chain[length])) {
    ++length;
  }
  return length;
}

Outcome run_stage(Workspace& workspace, std::span<const Step> steps,
                  std::span<const Data* const> operands) {
  std::map<std::string, double> values;
  LazyImage rows = view(workspace, std::get<Image>(*operands.front()));
  std::span<const Data* const> others = operands.subspan(1);
  for (const Step& step : steps) {
    const auto add_values = [&](const auto& outcome) {
      for (const auto& [key, value] : outcome.values) values[step.value_name(key)] = value;
    };
    const StepContext context{step, rows, others.first(step.operands.size() - 1)};
    others = others.subspan(context.others.size());
    const StepEntry* entry = entry_for(step);
    const StepEntry::ByRows run_by_rows = by_rows(entry);
    if (run_by_rows == nullptr) {
      Outcome outcome = entry != nullptr ? std::get<StepEntry::Whole>(entry->run)(context)
                                         : reference::run_step({step, operands});
      add_values(outcome);
      return {std::move(outcome.result), std::move(values)};
    }
    LazyOutcome outcome = run_by_rows(context);
    add_values(outcome);
    rows = std::move(outcome.result);
  }
  return {compute(rows), std::move(values)};
}

}  // namespace cytomill::cpu
