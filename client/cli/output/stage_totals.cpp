#include "client/cli/output/stage_totals.h"

#include <fmt/core.h>

#include <algorithm>

namespace cytomill::cli {

void StageTotals::add(const v1::ProcessResponse& response) {
  ++requests_;
  auto previous_end = totals_.begin();
  for (const v1::Stage& stage : response.stages()) {
    auto total = std::ranges::find(totals_, stage.name(), &Mean::name);
    if (total == totals_.end()) total = totals_.insert(previous_end, {stage.name()});
    total->ms += stage.ms();
    previous_end = total + 1;
  }
}

std::vector<StageTotals::Mean> StageTotals::means() const {
  std::vector<Mean> means = totals_;
  for (Mean& mean : means) mean.ms /= static_cast<double>(requests_);
  return means;
}

std::string StageTotals::table() const {
  std::string table;
  for (const Mean& mean : means())
    table += fmt::format("  {:<24}{:>10.3f} ms\n", mean.name, mean.ms);
  return table;
}

}  // namespace cytomill::cli
