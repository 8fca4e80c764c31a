#pragma once

// When a request that failed is sent again.

#include <chrono>
#include <mutex>
#include <optional>

#include "cytomill/client_options.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::client {

using Clock = std::chrono::system_clock;

// Remembers when the server became unreachable. Calls share it, so that a folder of files waits for
// a dead server once, and not once each. Thread-safe.
class Outage {
 public:
  // Notes a failure to reach the server, and returns when the outage began. Failures that are more
  // than `gap` apart belong to different ones.
  Clock::time_point extend(Clock::time_point now, Clock::duration gap);
  void end();

 private:
  std::mutex mutex_;
  std::optional<Clock::time_point> first_;
  Clock::time_point last_;
};

// Decides whether one request is sent again, and when.
class Retries {
 public:
  Retries(const ClientOptions& options, Outage& outage, Clock::time_point now);

  [[nodiscard]] Clock::time_point deadline() const { return deadline_; }

  // Takes each attempt's status, successes too. Nothing if that is the request's last.
  std::optional<Clock::time_point> next_attempt(const v1::Error& status, Clock::time_point now);

 private:
  bool waits_for_server(Clock::time_point now);

  const ClientOptions& options_;
  Outage& outage_;
  Clock::time_point start_;
  Clock::time_point deadline_;
  std::optional<Clock::time_point> first_unavailable_;
  int pauses_ = 0;
};

Clock::time_point deadline_of(const ClientOptions& options, Clock::time_point now);

}  // namespace cytomill::client
