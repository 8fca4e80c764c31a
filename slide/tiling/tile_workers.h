#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "slide/output/result_sink.h"
#include "slide/tile_executor.h"

namespace cytomill::slide {

// A slide's threads, with its progress and timings.
class TileWorkers {
 public:
  TileWorkers(TileExecutor& executor, ResultSink& sink, int threads, int passes)
      : executor_(executor), sink_(sink), threads_(threads), passes_(passes) {}

  // The next pass: work(i) for each i under `count`, started in order. After a failure, it starts
  // no more, and throws once the rest have returned.
  void run_pass(int count, const std::function<void(int)>& work);

  // These are thread-safe.
  void add_times(std::span<const StageTime> stages);
  // A batch decoder has decoded some of that input.
  void note_decoder(std::size_t input, std::string_view name);
  template <class Work>
  decltype(auto) timed(const char* stage, const Work& work) {
    const Stopwatch stopwatch{*this, {stage, now_ms()}};
    return work();
  }

  // One for each name, in the order in which they first ended.
  [[nodiscard]] const std::vector<StageTime>& stages() const { return stages_; }
  [[nodiscard]] const std::map<std::size_t, std::string_view>& decoders() const {
    return decoders_;
  }

 private:
  struct Stopwatch {
    TileWorkers& workers;
    StageTime time;

    ~Stopwatch() {
      time.ms = now_ms() - time.start_ms;
      workers.add_times({&time, 1});
    }
  };

  void report(int done, int count);

  TileExecutor& executor_;
  ResultSink& sink_;
  int threads_;
  int passes_;
  int pass_ = 0;
  double reported_ms_ = 0;
  std::mutex records_mutex_;
  std::vector<StageTime> stages_;
  std::map<std::size_t, std::string_view> decoders_;
};

}  // namespace cytomill::slide
