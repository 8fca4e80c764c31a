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

Slot Graph::own_part(Slot of, const std::string& label) {
  const Slot slot = derive("crop", of, label);
  nodes_[slot]->crops_to_tile = true;
  return slot;
}

Slot Graph::partial(std::string_view name, Step like, const PartialRequest& request) {
  like.spec = find_step(partial_steps(), name);
  like.name.clear();
  like.shape = like.spec->result(like.input_shape(), like.arguments);
  like.partial = std::make_shared<const PartialRequest>(request);
  return add({std::move(like)});
}

}  // namespace cytomill::slide
