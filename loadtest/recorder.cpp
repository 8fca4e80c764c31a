#include "loadtest/recorder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/app/status_name.h"

namespace cytomill::loadtest {
namespace {

constexpr std::size_t kTimelineRequests = 500;

bool same_image(const v1::Image& a, const v1::Image& b) {
  return a.name() == b.name() && a.width() == b.width() && a.height() == b.height() &&
         a.channels() == b.channels() && a.type() == b.type() && a.data() == b.data();
}

bool same_table(const v1::Table& a, const v1::Table& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

// Values are compared by their bits, because an empty one is NaN, which equals nothing.
std::map<std::string, std::uint64_t> values_of(const v1::ProcessResponse& response) {
  std::map<std::string, std::uint64_t> bits;
  for (const auto& entry : response.values())
    bits[entry.first] = std::bit_cast<std::uint64_t>(entry.second);
  return bits;
}

}  // namespace

double Measurements::requests_per_second() const {
  return static_cast<double>(latencies_ms.size()) / seconds;
}

double Measurements::percentile_ms(double percent) const {
  if (latencies_ms.empty()) return 0;
  const double rank = std::ceil(percent * static_cast<double>(latencies_ms.size()) / 100);
  return latencies_ms[static_cast<std::size_t>(std::max(rank, 1.0)) - 1];
}

Recorder::Recorder(std::size_t inputs, double start_ms, double end_ms)
    : start_ms_(start_ms), last_ms_(end_ms), first_replies_(inputs) {}

void Recorder::record(const Attempt& attempt, const v1::ProcessResponse& response) {
  const bool mismatch = !response.has_error() && !matches_first(attempt.input, response);
  const std::scoped_lock lock(mutex_);
  if (mismatch) ++measurements_.mismatches;
  if (attempt.planned_ms < start_ms_) return;
  last_ms_ = std::max(last_ms_, attempt.answered_ms);
  if (response.has_error()) {
    const std::string status(status_name(response.error().code()));
    ++measurements_.errors[status];
    measurements_.first_errors.try_emplace(status, response.error().message());
    return;
  }
  measurements_.latencies_ms.push_back(attempt.answered_ms - attempt.planned_ms);
  measurements_.stages.add(response);
  measurements_.backend = response.backend();
  for (const v1::InputInfo& input : response.inputs()) ++measurements_.decoders[input.decoder()];
  if (measurements_.timeline.size() < kTimelineRequests) {
    measurements_.timeline.emplace_back(response.stages().begin(), response.stages().end());
  }
}

Measurements Recorder::finish() {
  const std::scoped_lock lock(mutex_);
  measurements_.seconds = (last_ms_ - start_ms_) / 1000;
  std::ranges::sort(measurements_.latencies_ms);
  return std::move(measurements_);
}

bool Recorder::matches_first(std::size_t input, const v1::ProcessResponse& response) {
  const v1::ProcessResponse* first = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    auto& slot = first_replies_[input];
    if (!slot) slot = std::make_unique<const v1::ProcessResponse>(response);
    first = slot.get();
  }
  return std::ranges::equal(first->images(), response.images(), same_image) &&
         std::ranges::equal(first->tables(), response.tables(), same_table) &&
         values_of(*first) == values_of(response);
}

}  // namespace cytomill::loadtest
