// label, as union-find over runs.

#include "cpu/runs/runs.h"
#include "cpu/runtime/step_table.h"

namespace cytomill::cpu {
namespace {

Outcome label(const StepContext& context) {
  Runs runs(context.workspace(), context.image());
  const Label count = runs.label_components(std::stoi(context.step.arguments.word("connectivity")));
  return {runs.draw(), {{"count", count}}};
}

BandScratch label_scratch(const Step& step) {
  return {bytes_of(step) + (kRunBytes + 4) / 2 * framed_pixels_of(step)};
}

}  // namespace

Outcome renumbered(Runs& runs) {
  const Label count = runs.renumber();
  return {runs.draw(), {{"count", count}}};
}

std::vector<StepEntry> steps_in_label() {
  return {{"label", label, Reads::kWholeImage, label_scratch}};
}

}  // namespace cytomill::cpu
