#include "gpu/runtime/stages.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "gpu/kernels/filtering/tile_layout.h"
#include "gpu/runtime/step_table.h"
#include "pipeline/execute/step_table.h"

namespace cytomill::gpu {
namespace {

const StepTable<StepEntry>& step_table() {
  static const StepTable<StepEntry> table(steps_in_all_files());
  return table;
}

const StepEntry& entry_of(const Step& step) {
  return step_table().at(step);
}

std::size_t leading_points(std::span<const Step> chain) {
  const std::size_t most = std::min<std::size_t>(chain.size(), kMaxFusedPoints);
  std::size_t count = 0;
  while (count < most && point_op(chain[count])) ++count;
  return count;
}

bool takes_before(const Step& step, std::span<const Step> points) {
  const auto is_costly = [](const Step& point) {
    const std::optional<PointOp> op = point_op(point);
    return op && op->is_costly();
  };
  if (entry_of(step).fuses != Fuses::kAround || std::ranges::any_of(points, is_costly))
    return false;
  return fits_shared_memory(step.input_shape(), step.shape, step.halo());
}

}  // namespace

std::vector<std::string> step_names() {
  return step_table().names();
}

Scratch scratch_of(const Step& step) {
  // Histograms, weights and counters. The largest is a histogram of u16 with its running totals.
  constexpr double kSmallBuffersBytes = 2 << 20;
  if (point_op(step)) return {};
  const auto own = entry_of(step).scratch;
  Scratch scratch = own != nullptr ? own(step) : Scratch();
  scratch.bytes += kSmallBuffersBytes;
  return scratch;
}

std::size_t stage_length(std::span<const Step> chain) {
  const std::size_t before = leading_points(chain);
  // Steps that canny can take in are left to it.
  for (std::size_t start = 0; start <= before; ++start) {
    const std::size_t length = canny_chain_length(chain.subspan(start));
    if (length > 0) return start == 0 ? length : start;
  }
  if (before == chain.size() || point_op(chain[before])) return before;
  if (before > 0 && !takes_before(chain[before], chain.first(before))) return before;
  if (entry_of(chain[before]).fuses == Fuses::kNone) return 1;
  return before + 1 + leading_points(chain.subspan(before + 1));
}

StageResult run_stage(Stream& stream, std::span<const Step> stage,
                      std::span<const BackendValue* const> operands) {
  const auto image = [&](std::size_t i) { return &as_image(*operands[i]); };
  if (canny_chain_length(stage) > 0) {
    return entry_of(stage.back()).run({stream, stage, stage.back(), *image(0), nullptr, {}, {}});
  }
  const Step* main = nullptr;
  const DeviceImage* main_other = nullptr;
  PointRun before;
  PointRun after;
  std::size_t next_operand = 1;
  for (const Step& step : stage) {
    const DeviceImage* other = step.operands.size() > 1 ? image(next_operand) : nullptr;
    next_operand += step.operands.size() - 1;
    if (const std::optional<PointOp> op = point_op(step)) {
      (main == nullptr ? before : after).append(*op, other);
    } else {
      main = &step;
      main_other = other;
    }
  }
  if (main == nullptr) return {map_pixels(stream, *image(0), before)};
  return entry_of(*main).run(
      {stream, stage, *main, *image(0), main_other, before, after, operands});
}

}  // namespace cytomill::gpu
