#include "server/api/plan_cache.h"

#include <utility>

namespace cytomill {
namespace {

// A short pipeline can hold large matrices, by using one parameter in many steps.
std::size_t matrix_cells(const Plan& plan) {
  std::size_t cells = 0;
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) {
      for (const ParameterSpec& parameter : step.spec->parameters) {
        if (parameter.kind == ParameterKind::kMatrix && step.arguments.has(parameter.name))
          cells += step.arguments.matrix(parameter.name).cells.size();
      }
    }
  }
  return cells;
}

}  // namespace

PlanCache::Entry PlanCache::find_or_plan(std::string key,
                                         const std::function<PlannedRequest()>& plan) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  }
  Entry planned = std::make_shared<const PlannedRequest>(plan());
  if (key.size() > kMostKeyBytes || matrix_cells(planned->plan) > kMostMatrixCells) return planned;
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMostPlans) entries_.clear();
  entries_.emplace(std::move(key), planned);
  return planned;
}

}  // namespace cytomill
