#include <algorithm>
#include <array>
#include <set>

#include "pipeline/language/parser.h"
#include "pipeline/plan/plan.h"
#include "tests/fuzz/checks.h"

namespace cytomill::fuzz {
namespace {

constexpr std::array<Shape, 8> kInputs = {{{Type::kU8, 640, 480, 1},
                                           {Type::kU8, 640, 480, 3},
                                           {Type::kLabels, 640, 480, 1},
                                           {Type::kMask, 33, 5, 1},
                                           {Type::kU16, 1, 1, 1},
                                           {Type::kU16, kMaxSide, 128, 3},
                                           {Type::kF32, 1, kMaxSide, 1},
                                           {Type::kF32, 11'000, 11'000, 3}}};

std::size_t fuse_point_steps(std::span<const Step> chain) {
  const auto other = std::ranges::find_if(chain, [](const Step& step) { return !point_op(step); });
  return std::max<std::size_t>(1, other - chain.begin());
}

// Goes through the plan as the executor would.
void check_plan(const Plan& plan, std::size_t inputs) {
  std::set<Slot> live;
  for (Slot slot = 0; slot < inputs; ++slot) live.insert(slot);
  for (const Stage& stage : plan.stages) {
    for (const Operand& operand : stage.operands()) {
      require(live.contains(operand.slot), "a stage reads results that exist");
    }
    for (const Step& step : stage.steps) {
      const Shape& shape = step.shape;
      require(shape.type == Type::kTable || (shape.width > 0 && shape.height > 0 &&
                                             (shape.channels == 1 || shape.channels == 3)),
              "a result has pixels, and 1 or 3 channels");
    }
    live.insert(stage.steps.back().slot);
    for (const Slot slot : stage.last_uses)
      require(live.erase(slot) == 1, "a result is freed once");
  }
  require(!plan.outputs.empty(), "there is an output");
  for (const Output& output : plan.outputs) {
    require(live.contains(output.slot), "the outputs last to the end");
  }
}

// The further inputs are those of the catalogue's examples.
void check_pipeline(std::string_view text, const Shape& input, double pixel_size_um) {
  const std::array shapes = {input, input.plane(Type::kU8),
                             Shape{Type::kU16, input.width, input.height, 3},
                             input.plane(Type::kLabels)};
  is_accepted([&] {
    Program program =
        compile(parse_pipeline(text), {.inputs = {"input", "other", "color", "seeds"}});
    check_plan(make_plan(std::move(program), shapes, fuse_point_steps, {pixel_size_um}),
               shapes.size());
  });
}

}  // namespace
}  // namespace cytomill::fuzz

// The first byte picks the image, and the rest is the pipeline. Protobuf lets only UTF-8 through.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cytomill::fuzz;
  if (size == 0 || !is_utf8(as_text(data + 1, size - 1))) return -1;
  check_pipeline(as_text(data + 1, size - 1), kInputs.at(data[0] % kInputs.size()),
                 data[0] < 128 ? 0.3 : 0);
  return 0;
}
