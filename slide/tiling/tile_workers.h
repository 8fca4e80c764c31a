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

// The threads that work on one slide's tiles. They also report its progress, and add up its
// timings.
class TileWorkers {
 public:
  TileWorkers(TileExecutor& executor, ResultSink& sink, int threads, int passes)
      : executor_(executor), sink_(sink), threads_(threads), passes_(passes) {}

  // Calls work(i) for each i under `count`, starting them in order. After a failure it starts no
  // more, and throws once the rest have returned.
  void for_each(int count, const std::function<void(int)>& work);
  // The same, as the next pass, whose progress is reported.
  void run_pass(int count, const std::function<void(int)>& work);

  // Plans for further passes. Progress goes on from where it is, and never falls.
  void add_passes(int count);

  // The next three are thread-safe. This one adds stages' times to the slide's.
  void add_times(std::span<const StageTime> stages);
  // Notes that a batch decoder has decoded some of that input.
  void note_decoder(std::size_t input, std::string_view name);
  template <class Work>
  decltype(auto) timed(const char* stage, const Work& work) {
    const Stopwatch stopwatch{*this, {stage, now_ms()}};
    return work();
  }

  // The total time of each stage, in the order in which they first ended.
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

  [[nodiscard]] double fraction_after(double passes) const;
  void report(int done, int count);

  TileExecutor& executor_;
  ResultSink& sink_;
  int threads_;
  int passes_;
  int pass_ = 0;
  // The passes that were done when the last were added, and the progress that they stood for.
  int earlier_passes_ = 0;
  double earlier_fraction_ = 0;
  double reported_ms_ = 0;
  std::mutex records_mutex_;
  std::vector<StageTime> stages_;
  std::map<std::size_t, std::string_view> decoders_;
};

}  // namespace cytomill::slide
