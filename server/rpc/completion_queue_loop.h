#pragma once

#include <memory>

#include "server/api/handler.h"
#include "server/rpc/authenticator.h"
#include "server/rpc/open_calls.h"
#include "server/rpc/uploads.h"

namespace grpc {
class ServerBuilder;
}

namespace cytomill {

// Serves ImageProcessor from a completion queue, on threads of its own. gRPC's callback API is not
// used, because in version 1.51 its threads sleep for 100 ms whenever they have been idle for a
// second.
class CompletionQueueLoop {
 public:
  // Registers with `builder`. The other arguments must outlive the service.
  CompletionQueueLoop(grpc::ServerBuilder& builder, const Authenticator& authenticator,
                      Handler& handler, OpenCalls& calls, Uploads& uploads);
  ~CompletionQueueLoop();

  // Call it once the server has started.
  void accept_calls();
  // Call it once the server has been shut down. Waits for the last calls to end.
  void join();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace cytomill
