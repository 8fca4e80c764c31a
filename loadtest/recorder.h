#pragma once

// Collecting the latencies, errors and mismatches of a load test.

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/cli/output/stage_totals.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill::loadtest {

// One request, on the clock of now_ms().
struct Attempt {
  std::size_t input = 0;
  double planned_ms = 0;  // When it should have been sent. Latency counts from here.
  double answered_ms = 0;
};

struct Measurements {
  double seconds = 0;                         // From the end of the warm-up to the last reply.
  std::vector<double> latencies_ms;           // Of the successful requests, in ascending order.
  std::map<std::string, std::size_t> errors;  // By status.
  std::map<std::string, std::string> first_errors;  // A message for each status.
  std::size_t sent = 0;                             // How many were sent, with the warm-up.
  std::size_t mismatches = 0;
  cli::StageTotals stages;
  std::map<std::string, std::size_t> decoders;
  std::string backend;
  std::vector<std::vector<v1::Stage>> timeline;  // The first few requests' stages.

  [[nodiscard]] double requests_per_second() const;
  // The least latency that this share of requests did not exceed, by nearest rank. 0 if there were
  // none.
  [[nodiscard]] double percentile_ms(double percent) const;
};

// Gathers replies. Those planned before `start_ms` are the warm-up, and are only compared.
// Thread-safe.
class Recorder {
 public:
  Recorder(std::size_t inputs, double start_ms, double end_ms);

  void record(const Attempt& attempt, const v1::ProcessResponse& response);
  Measurements finish();

 private:
  // Whether the images, tables and values equal those of the first reply to the same input.
  bool matches_first(std::size_t input, const v1::ProcessResponse& response);

  double start_ms_;
  std::mutex mutex_;
  double last_ms_;
  std::vector<std::unique_ptr<const v1::ProcessResponse>> first_replies_;
  Measurements measurements_;
};

}  // namespace cytomill::loadtest
