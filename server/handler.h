#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "cytomill/v1/image_processor.pb.h"
#include "server/backends.h"
#include "server/config.h"
#include "server/metrics.h"
#include "server/scheduler.h"

namespace cytomill {

// What the handler needs to know of the gRPC call that carries a request.
struct CallState {
  Rpc rpc = Rpc::kProcess;
  std::chrono::system_clock::time_point deadline;
  std::atomic<bool> cancelled = false;
};

// Answers the API's messages, with no knowledge of the transport. Thread-safe, and never waits.
class Handler {
 public:
  // A code of 0 means success.
  using Done = std::function<void(const v1::Error&)>;

  Handler(const Config& config, const Backends& backends, Scheduler& scheduler, Metrics& metrics)
      : config_(config), backends_(backends), scheduler_(scheduler), metrics_(metrics) {}

  // `done` is called once, perhaps before this returns. The arguments must stay valid until then,
  // and are not touched afterwards.
  void process(const v1::ProcessRequest& request, v1::ProcessResponse& response,
               const CallState& call, const Done& done);

  v1::Error describe(const v1::DescribeRequest& request, v1::DescribeResponse& response);

  // Counts a call that arrived after shutdown began, and gives its status.
  v1::Error turn_away(Rpc rpc);

 private:
  v1::Error conclude(Rpc rpc, double start_ms, v1::Error status);

  const Config& config_;
  const Backends& backends_;
  Scheduler& scheduler_;
  Metrics& metrics_;
};

}  // namespace cytomill
