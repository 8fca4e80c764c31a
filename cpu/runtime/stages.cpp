#include "cpu/runtime/stages.h"

#include <map>
#include <string>
#include <utility>

#include "cpu/runtime/step_context.h"

namespace cytomill::cpu {
namespace {

// Each step of a stage holds a few rows for each band.
constexpr std::size_t kMostFusedSteps = 8;

// With neither function, the reference runs the step.
struct Method {
  LazyOutcome (*by_rows)(const StepContext&) = nullptr;  // Later steps can join its stage.
  Outcome (*whole)(const StepContext&) = nullptr;        // It ends its stage.
  bool reads_rows_once = false;                          // It can join the stage before it.
};

LazyOutcome point_step(const StepContext& context) {
  const PointOp op = point_op(context.step).value_or(PointOp{});
  if (context.other() == nullptr) return {map_pixels(context.input, op)};
  return {map_pixels(context.input, op, view(context.workspace(), *context.other()))};
}

bool is_left_to_reference(const Step& step) {
  if (step.spec->name == "mean") return step.shape.type == Type::kF32;
  if (step.spec->name == "median") return step.arguments.integer("radius") != 1;
  return step.spec->name == "resize" && (step.shape.width > step.input_shape().width ||
                                         step.shape.height > step.input_shape().height);
}

Method method_for(const Step& step) {
  constexpr auto kStreamed = [](auto function) { return Method{function, nullptr, true}; };
  static const std::map<std::string, Method> methods = {
      {"crop", kStreamed(crop)},
      {"resize", kStreamed(resize)},
      {"gaussian", kStreamed(gaussian)},
      {"mean", kStreamed(mean)},
      {"median", kStreamed(median)},
      {"sharpen", kStreamed(sharpen)},
      {"laplacian", kStreamed(edge_filter)},
      {"roberts", kStreamed(edge_filter)},
      {"sobel", kStreamed(edge_filter)},
      {"prewitt", kStreamed(edge_filter)},
      {"erode", kStreamed(morphology_filter)},
      {"dilate", kStreamed(morphology_filter)},
      {"open", kStreamed(morphology_filter)},
      {"close", kStreamed(morphology_filter)},
      {"tophat", {.by_rows = morphology_filter}},
      {"normalize", {.by_rows = normalize}},
      {"threshold", {.by_rows = threshold}},
      {"canny", {.whole = canny, .reads_rows_once = true}},
      {"stats", {.whole = statistics, .reads_rows_once = true}},
      {"focus", {.whole = statistics}},
      {"label", {.whole = label}},
      {"fill_holes", {.whole = fill_holes}},
      {"cutout", {.whole = cutout}},
      {"distance", {.whole = distance}},
      {"peaks", {.whole = peaks}},
      {"watershed", {.whole = watershed}},
      {"regions", {.whole = regions}},
      {"merge_regions", {.whole = merge_regions}},
      {"measure", {.whole = measure}},
      {"filter", {.whole = filter}},
      {"paint", {.whole = paint}},
      {"overlay", {.whole = overlay}},
  };
  if (point_op(step)) return kStreamed(point_step);
  const auto found = methods.find(step.spec->name);
  return found == methods.end() || is_left_to_reference(step) ? Method{} : found->second;
}

}  // namespace

std::size_t fused_length(std::span<const Step> chain) {
  std::size_t length = 1;
  while (length < std::min(chain.size(), kMostFusedSteps) &&
         method_for(chain[length - 1]).by_rows != nullptr &&
         method_for(chain[length]).reads_rows_once) {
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
    const Method method = method_for(step);
    if (method.by_rows == nullptr) {
      Outcome outcome =
          method.whole != nullptr ? method.whole(context) : reference::run_step({step, operands});
      add_values(outcome);
      return {std::move(outcome.result), std::move(values)};
    }
    LazyOutcome outcome = method.by_rows(context);
    add_values(outcome);
    rows = std::move(outcome.result);
  }
  return {compute(rows), std::move(values)};
}

}  // namespace cytomill::cpu
