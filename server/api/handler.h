#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <functional>
#include <optional>
#include <string>

#include "cytomill/v1/image_processor.pb.h"
#include "server/api/plan_cache.h"
#include "server/backends.h"
#include "server/config.h"
#include "server/rpc/call_state.h"
#include "server/scheduling/scheduler.h"
#include "server/slides/slide_service.h"
#include "server/telemetry/metrics.h"
#include "server/telemetry/request_log.h"

namespace cytomill {

struct Reply {
  v1::Error status;  // A code of 0 means success.
  // The response. After a failure, only a stream has one.
  grpc::ByteBuffer message{};
  Admission::Ticket ticket{};  // Keep it until the message is sent.
};

// Answers the API's messages, with no knowledge of the transport. Thread-safe, and never waits.
class Handler {
 public:
  using Done = std::function<void(Reply)>;

  // `on_device_lost` may be called many times, and from any thread.
  Handler(const Config& config, const Backends& backends, Scheduler& scheduler,
          SlideService& slides, Metrics& metrics, std::function<void()> on_device_lost);

  // Answers one request, and empties `message`. `done` is called once, perhaps before this returns,
  // and `call` must stay valid until then.
  void process(grpc::ByteBuffer& message, const CallState& call, Done done);

  // Answers a ProcessSlide call in the same way. `stream` must stay valid too. The reply's message
  // is the slide's summary.
  void process_slide(SlideStream& stream, const CallState& call, Done done);

  Reply describe(grpc::ByteBuffer& message, const CallState& call);

  // Counts and logs a call that is refused unread, and gives its status.
  v1::Error reject(const CallState& call, const Error& error);

  // Throws kOverloaded if a call's request would be refused anyway, and need not be received.
  void check_room_for_request(const CallState& call) {
    scheduler_.admission().check_room_for_request(call.client);
  }

  // Whether a stream may send another request without crowding out other clients.
  [[nodiscard]] bool is_within_share(const CallState& call) const {
    return scheduler_.admission().is_within_share(call.client);
  }

 private:
  struct Arrival {
    const CallState& call;
    std::string request_id;
    double start_ms;
  };

  Arrival arrive(const CallState& call);
  Reply answer(const Arrival& arrival, const std::string& client_id, JobOutcome outcome);
  v1::Error record_outcome(const Arrival& arrival, std::string_view client_id,
                           const std::optional<Error>& error);

  const Config& config_;
  const Backends& backends_;
  Scheduler& scheduler_;
  SlideService& slides_;
  Metrics& metrics_;
  std::function<void()> on_device_lost_;
  PlanCache plans_;
  RequestLog log_;
};

}  // namespace cytomill
