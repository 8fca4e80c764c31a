#include "loadtest/report.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

namespace cytomill::loadtest {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double number) {
  return std::round(number * 1000) / 1000;
}

}  // namespace

std::string text_report(const Measurements& measured) {
  std::string report = fmt::format("{:.1f} requests/s: {} ok in {:.2f} s, {} mismatches\n",
                                   measured.requests_per_second(), measured.latencies_ms.size(),
                                   measured.seconds, measured.mismatches);
  for (const auto& [status, count] : measured.errors) {
    report +=
        fmt::format("{} failed with {}: {}\n", count, status, measured.first_errors.at(status));
  }
  if (measured.latencies_ms.empty()) return report;
  report += fmt::format("latency in ms: p50 {:.2f}, p90 {:.2f}, p99 {:.2f}, max {:.2f}\n",
                        measured.percentile_ms(50), measured.percentile_ms(90),
                        measured.percentile_ms(99), measured.percentile_ms(100));
  for (const auto& [decoder, count] : measured.decoders) {
    report += fmt::format("{} images decoded by {}\n", count, decoder);
  }
  return report + fmt::format("mean stage times on {}:\n", measured.backend) +
         measured.stages.table();
}

std::string json_report(const Measurements& measured) {
  Json stages = Json::array();
  for (const auto& [name, ms] : measured.stages.means()) {
    stages.push_back({{"name", name}, {"ms", rounded(ms)}});
  }
  const Json report = {
      {"requests_per_second", rounded(measured.requests_per_second())},
      {"p50_ms", rounded(measured.percentile_ms(50))},
      {"p90_ms", rounded(measured.percentile_ms(90))},
      {"p99_ms", rounded(measured.percentile_ms(99))},
      {"max_ms", rounded(measured.percentile_ms(100))},
      {"sent", measured.sent},
      {"ok", measured.latencies_ms.size()},
      {"errors", measured.errors},
      {"mismatches", measured.mismatches},
      {"seconds", rounded(measured.seconds)},
      {"backend", measured.backend},
      {"decoders", measured.decoders},
      {"stages", stages},
  };
  return report.dump() + '\n';
}

std::string timeline_json(const Measurements& measured) {
  Json events = Json::array();
  std::map<std::string, std::size_t> tracks;
  std::set<std::pair<std::string, double>> drawn;  // A batch's requests all report its one stage.
  for (std::size_t request = 0; request < measured.timeline.size(); ++request) {
    for (const v1::Stage& stage : measured.timeline[request]) {
      if (stage.worker().empty() || !drawn.emplace(stage.worker(), stage.start_ms()).second)
        continue;
      const std::size_t track = tracks.try_emplace(stage.worker(), tracks.size()).first->second;
      events.push_back({{"name", stage.name()},
                        {"ph", "X"},
                        {"ts", rounded(stage.start_ms() * 1000)},
                        {"dur", rounded(stage.ms() * 1000)},
                        {"pid", 1},
                        {"tid", track},
                        {"args", {{"request", request}}}});
    }
  }
  for (const auto& [worker, track] : tracks) {
    events.push_back({{"name", "thread_name"},
                      {"ph", "M"},
                      {"pid", 1},
                      {"tid", track},
                      {"args", {{"name", worker}}}});
  }
  return Json{{"traceEvents", events}}.dump() + '\n';
}

}  // namespace cytomill::loadtest
