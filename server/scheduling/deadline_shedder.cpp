#include "server/scheduling/deadline_shedder.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.h"

namespace cytomill {
namespace {

// The pace is uneven, so a forecast must leave this much to spare.
constexpr double kMargin = 1.5;
// In results for each lane, because lanes that start together also finish together.
constexpr double kLeastEvidence = 2;
constexpr double kMemory = 16;

}  // namespace

void DeadlineShedder::enter(ClientId client, double now_ms, double deadline_ms) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_client_.find(client);
  const std::size_t own = found == by_client_.end() ? 0 : found->second;
  // Clients take turns, so none of the others gets more turns than this one needs.
  const std::size_t ahead = std::min(size_, (own + 1) * by_client_.size());
  if (ahead > lanes_ && pace_.results >= kLeastEvidence * static_cast<double>(lanes_)) {
    const double wait_ms = static_cast<double>(ahead) * pace_.ms / pace_.results;
    if (now_ms + kMargin * wait_ms > deadline_ms) {
      throw Error(
          ErrorCode::kOverloaded,
          fmt::format("the server is busy: a wait of about {:.1f} s would leave the request "
                      "too little time before its deadline",
                      wait_ms / 1000));
    }
  }
  ++by_client_[client];
  ++size_;
}

void DeadlineShedder::leave(ClientId client, double now_ms, bool succeeded) {
  const std::scoped_lock lock(mutex_);
  if (--by_client_[client] == 0) by_client_.erase(client);
  if (--size_ < lanes_) {
    // The next backlog may be of quite different work.
    pace_ = {};
    return;
  }
  if (!succeeded) return;
  if (pace_.last_result_ms) {
    const double kept = 1 - 1 / (kMemory * static_cast<double>(lanes_));
    pace_.results = kept * pace_.results + 1;
    pace_.ms = kept * pace_.ms + (now_ms - *pace_.last_result_ms);
  }
  pace_.last_result_ms = now_ms;
}

std::size_t DeadlineShedder::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

}  // namespace cytomill
