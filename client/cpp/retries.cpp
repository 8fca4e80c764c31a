#include "client/cpp/retries.h"

#include <grpcpp/support/status_code_enum.h>

#include <algorithm>
#include <cstdint>
#include <random>

namespace cytomill::client {
namespace {

constexpr int kFirstReconnectPauseMs = 100;
constexpr int kMostDoublings = 3;

// Stretched at random, so that clients do not all come back together.
std::chrono::milliseconds pause(int first_ms, int earlier_pauses) {
  thread_local std::minstd_rand random(std::random_device{}());
  const std::int64_t least = std::int64_t{first_ms} << std::min(earlier_pauses, kMostDoublings);
  return std::chrono::milliseconds(std::uniform_int_distribution(least, 2 * least)(random));
}

}  // namespace

Clock::time_point Outage::extend(Clock::time_point now, Clock::duration gap) {
  const std::scoped_lock lock(mutex_);
  if (!first_ || now - last_ > gap) first_ = now;
  last_ = now;
  return *first_;
}

void Outage::end() {
  const std::scoped_lock lock(mutex_);
  first_.reset();
}

Retries::Retries(const ClientOptions& options, Outage& outage, Clock::time_point now)
    : options_(options), outage_(outage), start_(now), deadline_(deadline_of(options, now)) {}

std::optional<Clock::time_point> Retries::next_attempt(const v1::Error& status,
                                                       Clock::time_point now) {
  int first_pause_ms = 0;
  if (status.code() == grpc::UNAVAILABLE) {
    if (waits_for_server(now)) first_pause_ms = kFirstReconnectPauseMs;
  } else {
    outage_.end();
    if (options_.retry_while_busy) first_pause_ms = status.retry_after_ms();
  }
  if (first_pause_ms <= 0) return std::nullopt;
  const Clock::time_point next = now + pause(first_pause_ms, pauses_++);
  if (next >= deadline_) return std::nullopt;
  if (status.code() != grpc::UNAVAILABLE && options_.on_busy) {
    options_.on_busy(status.message(), std::chrono::floor<std::chrono::milliseconds>(now - start_));
  }
  return next;
}

// A request has its own limit too, or one that brings the server down would do so for ever.
bool Retries::waits_for_server(Clock::time_point now) {
  if (!first_unavailable_) first_unavailable_ = now;
  const Clock::time_point since =
      std::min(*first_unavailable_, outage_.extend(now, options_.reconnect_time));
  return now - since < options_.reconnect_time;
}

Clock::time_point deadline_of(const ClientOptions& options, Clock::time_point now) {
  return options.timeout.count() > 0 ? now + options.timeout : Clock::time_point::max();
}

}  // namespace cytomill::client
