// label, and the numbering that other steps share.

#include <utility>
#include <vector>

#include "core/image/label_numbers.h"
#include "cpu_reference/step_table.h"

namespace cytomill::reference {
namespace {

Outcome label(const StepContext& context) {
  Labelling parts = find_components(context.input().labels(),
                                    std::stoi(context.step.arguments.word("connectivity")));
  return {std::move(parts.labels), {{"count", parts.count}}};
}

Scratch label_scratch(const Step& step) {
  return {kUnvisitedBytes * pixels_of(step)};
}

}  // namespace

Outcome renumbered(Image labels) {
  std::vector<Label> numbers(highest_label(labels) + 1);
  Label count = 0;
  const Rows<Label> rows = labels.rows<Label>();
  for_each_point(labels.shape(), [&](Point p) {
    if (rows[p] != 0 && numbers[rows[p]] == 0) numbers[rows[p]] = ++count;
    rows[p] = numbers[rows[p]];
  });
  return {std::move(labels), {{"count", count}}};
}

Outcome counted(Image labels) {
  const Label count = count_objects(labels);
  return {std::move(labels), {{"count", count}}};
}

std::vector<StepEntry> steps_in_label() {
  return {{"label", label, label_scratch}};
}

}  // namespace cytomill::reference
