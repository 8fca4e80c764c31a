#include "gpu/runtime/stages.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "gpu/kernels/filtering/tile_layout.h"
#include "gpu/runtime/step_context.h"

namespace cytomill::gpu {
namespace {

// Where a step's kernels can apply point steps.
enum class Fuses : std::uint8_t {
  kNone,
  kAfter,
  kAround,  // Before it too, if its whole reach fits in a tile.
};

struct Entry {
  StageResult (*run)(const StepContext&);
  Fuses fuses;
};

const Entry& entry_of(const Step& step) {
  static const std::map<std::string, Entry> entries = {
      {"normalize", {normalize, Fuses::kAfter}},
      {"crop", {crop, Fuses::kNone}},
      {"resize", {resize, Fuses::kNone}},
      {"gaussian", {gaussian, Fuses::kAround}},
      {"mean", {mean, Fuses::kAfter}},
      {"median", {median, Fuses::kAround}},
      {"sharpen", {sharpen, Fuses::kAround}},
      {"convolve", {convolve, Fuses::kAround}},
      {"laplacian", {edge_filter, Fuses::kAround}},
      {"roberts", {edge_filter, Fuses::kAround}},
      {"sobel", {edge_filter, Fuses::kAround}},
      {"prewitt", {edge_filter, Fuses::kAround}},
      {"canny", {canny, Fuses::kNone}},
      {"threshold", {threshold, Fuses::kAfter}},
      {"erode", {morphology_filter, Fuses::kAround}},
      {"dilate", {morphology_filter, Fuses::kAround}},
      {"open", {morphology_filter, Fuses::kAround}},
      {"close", {morphology_filter, Fuses::kAround}},
      {"tophat", {morphology_filter, Fuses::kAfter}},
      {"stats", {statistics, Fuses::kNone}},
      {"focus", {statistics, Fuses::kNone}},
      {"label", {label, Fuses::kNone}},
      {"fill_holes", {fill_holes, Fuses::kNone}},
      {"distance", {distance, Fuses::kNone}},
      {"peaks", {peaks, Fuses::kNone}},
      {"watershed", {watershed, Fuses::kNone}},
      {"cutout", {cutout, Fuses::kNone}},
      {"regions", {regions, Fuses::kNone}},
      {"merge_regions", {merge_regions, Fuses::kNone}},
      {"measure", {measure, Fuses::kNone}},
      {"filter", {filter, Fuses::kNone}},
      {"paint", {paint, Fuses::kNone}},
      {"overlay", {overlay, Fuses::kNone}},
  };
  return entries.at(step.spec->name);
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
  const auto image = [&](std::size_t i) { return static_cast<const DeviceImage*>(operands[i]); };
  if (canny_chain_length(stage) > 0) {
    return canny({stream, stage, stage.back(), *image(0), nullptr, {}, {}});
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
