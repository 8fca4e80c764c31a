#include "slide/tiling/graph.h"

#include <utility>

#include "pipeline/language/parser.h"
#include "pipeline/plan/plan.h"

namespace cytomill::slide {

Slot Graph::add(Node node) {
  node.step.slot = nodes_.size();
  return nodes_.emplace_back(std::make_unique<Node>(std::move(node)))->step.slot;
}

Slot Graph::derive(std::string_view text, Slot from, const std::string& label) {
  const Plan plan = make_plan(compile(parse_pipeline(text), {}), {&shape(from), 1}, never_fuse);
  Step step = plan.stages.front().steps.front();
  for (Operand& operand : step.operands) operand.slot = from;
  step.name.clear();
  step.label = label;
  return add({std::move(step)});
}

}  // namespace cytomill::slide
