#include "loadtest/generator.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/clock.h"

namespace cytomill::loadtest {
namespace {

class Generator {
 public:
  Generator(const Load& load, std::size_t inputs, const Send& send)
      : load_(load),
        inputs_(inputs),
        send_(send),
        begin_ms_(now_ms()),
        end_ms_(begin_ms_ + 1000 * (load.warmup_seconds + load.seconds)),
        recorder_(inputs, begin_ms_ + 1000 * load.warmup_seconds, end_ms_) {}

  Measurements run() {
    if (load_.rate > 0) follow_timetable();
    for (int i = 0; i < load_.concurrency; ++i) send(now_ms());
    std::unique_lock lock(mutex_);
    answered_.wait(lock, [&] { return in_flight_ == 0; });
    Measurements measured = recorder_.finish();
    measured.sent = sent_;
    return measured;
  }

 private:
  // Past this many, sending falls behind the timetable, and the delay shows in the latencies.
  static constexpr int kMostInFlight = 4096;
  // So that a rate that the machine cannot reach still ends soon after its time.
  static constexpr double kLongestOverrunMs = 1000;

  // Sending writes the image to its socket, so one thread manages only a few thousand a second.
  static constexpr int kSenders = 4;

  void follow_timetable() {
    std::atomic<std::uint64_t> turns = 0;
    std::vector<std::jthread> senders(kSenders);
    for (std::jthread& sender : senders) sender = std::jthread([&] { take_turns(turns); });
  }

  void take_turns(std::atomic<std::uint64_t>& turns) {
    while (true) {
      const double planned_ms = begin_ms_ + 1000 * static_cast<double>(turns++) / load_.rate;
      if (planned_ms >= end_ms_ || now_ms() >= end_ms_ + kLongestOverrunMs) return;
      std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(planned_ms - now_ms()));
      {
        std::unique_lock lock(mutex_);
        answered_.wait(lock, [&] { return in_flight_ < kMostInFlight; });
      }
      send(planned_ms);
    }
  }

  void send(double planned_ms) {
    {
      const std::scoped_lock lock(mutex_);
      ++in_flight_;
    }
    const std::size_t input = sent_++ % inputs_;
    send_(input, [this, input, planned_ms](const v1::ProcessResponse& response) {
      const double answered_ms = now_ms();
      recorder_.record({input, planned_ms, answered_ms}, response);
      if (load_.concurrency > 0 && answered_ms < end_ms_) send(now_ms());
      const std::scoped_lock lock(mutex_);
      --in_flight_;
      if (in_flight_ == 0 || in_flight_ == kMostInFlight - 1) answered_.notify_all();
    });
  }

  const Load& load_;
  std::size_t inputs_;
  const Send& send_;
  double begin_ms_;
  double end_ms_;
  Recorder recorder_;
  std::atomic<std::size_t> sent_ = 0;
  std::mutex mutex_;
  std::condition_variable answered_;
  int in_flight_ = 0;
};

}  // namespace

Measurements generate(const Load& load, std::size_t inputs, const Send& send) {
  return Generator(load, inputs, send).run();
}

}  // namespace cytomill::loadtest
