#pragma once

// Serves ProcessSlide: receives each file into the spool, and then processes it.

#include <grpcpp/support/byte_buffer.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <semaphore>
#include <string>
#include <thread>
#include <vector>

#include "cytomill/v1/image_processor.pb.h"
#include "server/backends.h"
#include "server/config.h"
#include "server/rpc/call_state.h"
#include "server/scheduling/fair_queue.h"
#include "server/scheduling/scheduler.h"
#include "server/telemetry/metrics.h"
#include "slide/store/spool.h"

namespace cytomill {

// A ProcessSlide call's stream of messages, as the slide's own thread uses it. Each function waits.
class SlideStream {
 public:
  virtual ~SlideStream() = default;

  // Sends the reply's headers, which tell the client that its job is accepted.
  virtual void invite_upload() = 0;
  // False once the client has closed its side, or has gone. Throws if the upload is too slow, or a
  // message too large.
  virtual bool read(grpc::ByteBuffer& message) = 0;
  // Thread-safe. False if the client has gone. A message that `may_wait` can be held back until
  // there are more, which saves a system call and a wait for each.
  virtual bool write(const grpc::ByteBuffer& message, bool may_wait) = 0;
};

// Runs each slide on a thread of its own, because a slide waits for its client, the disk and the
// lanes.
class SlideService {
 public:
  // Gets the summary, which has only its id after an error. The slide's files are gone by then.
  using Done = std::function<void(v1::ProcessResponse, std::optional<Error>)>;

  SlideService(const Config& config, const Backends& backends, Scheduler& scheduler,
               Metrics& metrics);
  SlideService(const SlideService&) = delete;
  SlideService& operator=(const SlideService&) = delete;
  ~SlideService() { waiting_.close(); }

  // Thread-safe, and never waits. It either throws kOverloaded, or calls `done` later, on the
  // slide's thread. `stream` and `call` must stay valid until then.
  void submit(SlideStream& stream, const CallState& call, Done done);

  slide::Spool& spool() { return spool_; }

 private:
  struct PendingSlide {
    SlideStream* stream;
    const CallState* call;
    Done done;
  };

  void run(const PendingSlide& pending);
  void serve(SlideStream& stream, const CallState& call, v1::ProcessResponse& summary);
  void receive_files(SlideStream& stream, const v1::SlideJob& job, slide::SpoolFolder& folder,
                     slide::TileExecutor& executor);

  const Config& config_;
  const Backends& backends_;
  Scheduler& scheduler_;
  Metrics& metrics_;
  slide::Spool spool_;
  // The lanes that slides may take on each back end: all but one, so that a field need not wait for
  // a tile.
  std::map<std::string_view, std::counting_semaphore<>> lanes_;
  std::atomic<int> in_progress_ = 0;
  FairQueue<PendingSlide> waiting_;
  std::vector<std::jthread> threads_;
};

}  // namespace cytomill
