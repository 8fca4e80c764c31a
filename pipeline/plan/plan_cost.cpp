#include "pipeline/plan/plan_cost.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/base/refuse.h"
#include "core/image/label_numbers.h"
#include "pipeline/plan/quality.h"
#include "pipeline/plan/step_cost.h"
#include "pipeline/steps/partials.h"

namespace cytomill {
namespace {

std::uint64_t saturated(double amount) {
  return amount < 0x1p64 ? static_cast<std::uint64_t>(amount)
                         : std::numeric_limits<std::uint64_t>::max();
}

// Calls `estimate` on the step, with its runtime arguments at one end of their ranges.
template <class Estimate>
double estimate_at(RangeEnd end, const Step& step, const Estimate& estimate) {
  return step.runtime_arguments.empty() ? estimate(step)
                                        : estimate(with_runtime_arguments_at(end, step));
}

// No back end runs a step that reads only tables. Such a step holds a few columns' worth.
Scratch scratch_of(const Plan& plan, const Step& step) {
  return step.spec->derive != nullptr ? Scratch{0, 64} : plan.backend->scratch_of(step);
}

// The most that results and scratch take in the back end's memory: while a stage runs, and at the
// end.
struct Residency {
  double peak = 0;
  double last = 0;
};

Residency residency_of(const Plan& plan) {
  const auto bytes_in = [&](Slot slot) { return static_cast<double>(plan.shapes[slot].bytes()); };
  const auto scratch = [&](const Step& step) { return scratch_of(plan, step).bytes; };
  double live = 0;
  for (Slot slot = 0; slot < plan.inputs.size(); ++slot) live += bytes_in(slot);
  double peak = live;
  for (const Stage& stage : plan.stages) {
    live += bytes_in(stage.steps.back().slot);
    double passing = 0;
    for (const Operand& operand : stage.operands()) {
      if (operand.shape != plan.shapes[operand.slot])
        passing += static_cast<double>(operand.shape.bytes());
    }
    for (const Step& step : stage.steps) passing += estimate_at(RangeEnd::kHigh, step, scratch);
    peak = std::max(peak, live + passing);
    for (const Slot slot : stage.last_uses) live -= bytes_in(slot);
  }
  return {peak, live};
}

// The inputs' lists of numbers, and the outputs that are copied to get those numbers back.
double numbering_bytes(const Plan& plan) {
  double bytes = 0;
  for (const Shape& input : std::span(plan.shapes).first(plan.inputs.size())) {
    if (input.type == Type::kLabels) bytes += static_cast<double>(kNumberingBytes * input.pixels());
  }
  for (const Output& output : plan.outputs) {
    if (plan.numbered_by[output.slot])
      bytes += static_cast<double>(plan.shapes[output.slot].bytes());
  }
  return bytes;
}

}  // namespace

std::uint64_t work_of(const Step& step) {
  return saturated(estimate_at(RangeEnd::kLow, step, step_work));
}

std::uint64_t work_of(const Plan& plan) {
  double work = 0;
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) work += static_cast<double>(work_of(step));
  }
  return saturated(work);
}

void check_kernel_size(const Step& step, const Limits& limits) {
  limits.check_kernel_size(step.runtime_arguments.empty()
                               ? kernel_size_of(step)
                               : kernel_size_of(with_runtime_arguments_at(RangeEnd::kLow, step)));
}

void check_limits(const Plan& plan) {
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) {
      if (step.stage_name == kQualityStage) continue;
      in_context([&] { return step.label; }, [&] { check_kernel_size(step, plan.limits); });
    }
  }
  plan.limits.check_work(work_of(plan));
}

Plan plan_within(const Limits& limits, std::int64_t max_pixels, const Backend& backend,
                 Program program, std::span<const Shape> inputs,
                 std::vector<double> pixel_sizes_um) {
  Plan plan = make_plan(
      std::move(program), inputs,
      [&](std::span<const Step> chain) { return backend.fused_length(chain); },
      std::move(pixel_sizes_um));
  plan.limits = limits;
  plan.backend = &backend;
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) {
      in_context([&] { return step.label; },
                 [&] { check_size(step.shape, max_pixels, "its result"); });
    }
  }
  check_limits(plan);
  return plan;
}

MemoryEstimate execution_memory(const Plan& plan) {
  const MemoryModel model = plan.backend->memory_model();
  const Residency held = residency_of(plan);
  double outputs = 0;
  for (const Output& output : plan.outputs)
    outputs += static_cast<double>(plan.shapes[output.slot].bytes());
  if (model.device_bytes == 0) {
    const double most = std::max(held.peak, held.last + (model.copies_outputs ? outputs : 0));
    return {saturated(model.rounding * (numbering_bytes(plan) + most))};
  }
  // The host keeps the inputs until the run ends. A mask is compressed on the device, which takes
  // about twice its size there.
  double inputs = 0;
  for (const Shape& input : std::span(plan.shapes).first(plan.inputs.size()))
    inputs += static_cast<double>(input.bytes());
  return {saturated(numbering_bytes(plan) + inputs + outputs),
          saturated(std::max(held.peak, held.last + 2 * outputs))};
}

ObjectsCost objects_cost(const Plan& plan, const Step& step, std::size_t count) {
  ObjectsCost cost;
  if (step.spec->work_per_object != nullptr) {
    in_context([&] { return step.label; }, [&] { plan.limits.check_objects(count); });
    cost.work = saturated(step.spec->work_per_object(step) * static_cast<double>(count));
  }
  if (plan.backend != nullptr && plan.backend->memory_model().device_bytes == 0) {
    cost.scratch_bytes =
        saturated(scratch_of(plan, step).bytes_per_object * static_cast<double>(count + 1));
  }
  if (step.spec->table != nullptr) {
    // A table is made from a copy. One that is returned is also a message, and that message's
    // bytes.
    const auto times_returned = std::ranges::count(plan.outputs, step.slot, &Output::slot);
    const std::size_t copies = 3 * std::max<std::size_t>(times_returned, 1);
    cost.table_bytes = copies * step.spec->table(step).columns.size() * sizeof(double) * count;
  } else if (step.partial) {
    cost.table_bytes = step.partial->column_count() * sizeof(double) * count;
  }
  return cost;
}

}  // namespace cytomill
