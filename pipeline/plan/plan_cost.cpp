#include "pipeline/plan/plan_cost.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/base/refuse.h"
#include "core/image/label_numbers.h"
#include "pipeline/plan/quality.h"
#include "pipeline/plan/step_cost.h"

namespace cytomill {
namespace {

std::uint64_t saturated(double amount) {
  return amount < 0x1p64 ? static_cast<std::uint64_t>(amount)
                         : std::numeric_limits<std::uint64_t>::max();
}

Cost cost_at(RangeEnd end, const Step& step) {
  return step.runtime_arguments.empty() ? cost_of(step)
                                        : cost_of(with_runtime_arguments_at(end, step));
}

double on_engine(Engine engine, const HostBytes& bytes) {
  if (engine == Engine::kDevice) return 0;
  return engine == Engine::kCpu ? bytes.cpu : bytes.reference;
}

double scratch_bytes(const Step& step, Engine engine, int threads) {
  // Any step may hold a few rows as floats or doubles, and a few numbers for each row.
  constexpr double kBytesPerRowSample = 40;
  constexpr double kBytesPerRow = 32;
  constexpr double kFixedBytes = 64 << 10;
  constexpr std::int64_t kLeastBandPixels = 1 << 16;
  if (engine == Engine::kDevice) return 0;

  const Shape& input = step.input_shape();
  const Cost cost = cost_at(RangeEnd::kHigh, step);
  const double rows = kBytesPerRowSample * std::max(input.width, step.shape.width) *
                      std::max(input.channels, step.shape.channels);
  const double shared = on_engine(engine, cost.scratch) + kBytesPerRow * input.height + kFixedBytes;
  if (engine == Engine::kReference) return shared + rows;
  const auto bands = static_cast<double>(std::clamp<std::int64_t>(
      input.pixels() / kLeastBandPixels, 1, std::clamp(threads, 1, input.height)));
  return shared + bands * rows + std::min(bands * cost.threads.each, cost.threads.most);
}

// The inputs' lists of numbers, and the outputs that are copied to get those numbers back.
double numbering_bytes(const Plan& plan, std::size_t input_count) {
  double bytes = 0;
  for (const Shape& input : std::span(plan.shapes).first(input_count)) {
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
  return saturated(cost_at(RangeEnd::kLow, step).work);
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
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) {
      in_context([&] { return step.label; },
                 [&] { check_size(step.shape, max_pixels, "its result"); });
    }
  }
  check_limits(plan);
  return plan;
}

std::uint64_t execution_bytes(const Plan& plan, std::size_t input_count, int threads) {
  const auto bytes_in = [&](Slot slot) { return static_cast<double>(plan.shapes[slot].bytes()); };
  double live = numbering_bytes(plan, input_count);
  for (Slot slot = 0; slot < input_count; ++slot) live += bytes_in(slot);
  double peak = 0;
  for (const Stage& stage : plan.stages) {
    live += bytes_in(stage.steps.back().slot);
    double passing = 0;
    for (const Operand& operand : stage.operands()) {
      if (operand.shape != plan.shapes[operand.slot]) {
        passing += static_cast<double>(operand.shape.bytes());
      }
    }
    for (const Step& step : stage.steps) passing += scratch_bytes(step, plan.engine, threads);
    peak = std::max(peak, live + passing);
    for (const Slot slot : stage.last_uses) live -= bytes_in(slot);
  }
  // The cpu back end lends its results in place of copying them, but rounds its blocks up.
  constexpr double kBlockRounding = 1.125;
  if (plan.engine == Engine::kCpu) return saturated(kBlockRounding * std::max(peak, live));
  for (const Output& output : plan.outputs) live += bytes_in(output.slot);
  return saturated(std::max(peak, live));
}

ObjectsCost objects_cost(const Plan& plan, const Step& step, std::size_t count) {
  const ObjectCost each = cost_of(step).objects;
  if (each.is_limited) {
    in_context([&] { return step.label; }, [&] { plan.limits.check_objects(count); });
  }
  // A table is made from a copy. One that is returned is also a message, and that message's bytes.
  const auto times_returned = std::ranges::count(plan.outputs, step.slot, &Output::slot);
  const std::size_t copies = 3 * std::max<std::size_t>(times_returned, 1);
  return {saturated(each.work * static_cast<double>(count)),
          saturated(on_engine(plan.engine, each.scratch) * static_cast<double>(count + 1)),
          copies * each.columns * sizeof(double) * count};
}

}  // namespace cytomill
