#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <random>
#include <stop_token>
#include <thread>

namespace cytomill::loadtest {

// Cancels a share of the requests, each at a random point on its way. Thread-safe.
class Canceller {
 public:
  explicit Canceller(double share);

  // The token that may cancel a request which is about to be sent.
  std::stop_token next_token();
  // Takes a successful request's latency, within which later cancellations are timed.
  void note_latency(double ms);

 private:
  void cancel_when_due(const std::stop_token& ending);

  double share_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::multimap<double, std::stop_source> due_;  // By the time, on the clock of now_ms().
  std::minstd_rand random_{std::random_device{}()};
  double owed_ = 0;
  double latency_ms_ = 0;
  std::jthread thread_;
};

}  // namespace cytomill::loadtest
