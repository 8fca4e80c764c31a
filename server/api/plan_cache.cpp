#include "server/api/plan_cache.h"

#include <utility>

namespace cytomill {

PlanCache::Entry PlanCache::find_or_plan(std::string key,
                                         const std::function<PlannedRequest()>& plan) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  }
  Entry planned = std::make_shared<const PlannedRequest>(plan());
  if (key.size() > kMostKeyBytes) return planned;
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMostPlans) entries_.clear();
  entries_.emplace(std::move(key), planned);
  return planned;
}

}  // namespace cytomill
