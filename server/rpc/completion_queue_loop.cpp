#include "server/rpc/completion_queue_loop.h"

#include <grpcpp/server_builder.h>

#include <algorithm>
#include <functional>
#include <thread>
#include <vector>

#include "core/app/machine.h"
#include "server/rpc/calls.h"

namespace cytomill {

struct CompletionQueueLoop::State {
  const Authenticator& authenticator;
  Handler& handler;
  OpenCalls& calls;
  Uploads& uploads;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  RawService service{};
  std::vector<std::jthread> threads{};
};

CompletionQueueLoop::CompletionQueueLoop(grpc::ServerBuilder& builder,
                                         const Authenticator& authenticator, Handler& handler,
                                         OpenCalls& calls, Uploads& uploads)
    : state_(new State{authenticator, handler, calls, uploads, builder.AddCompletionQueue()}) {
  builder.RegisterService(&state_->service);
}

CompletionQueueLoop::~CompletionQueueLoop() = default;

void CompletionQueueLoop::accept_calls() {
  // Only calls queue events, and each holds the site. So the queue is done with the last of them.
  const std::shared_ptr<const CallDependencies> deps(
      new CallDependencies{state_->service, *state_->queue, state_->authenticator, state_->handler,
                           state_->calls, state_->uploads},
      [](const CallDependencies* unused) {
        unused->queue.Shutdown();
        delete unused;
      });
  const int threads = std::clamp(usable_cores() / 4, 2, 16);
  for (int i = 0; i < threads; ++i) {
    await_calls(deps);
    state_->threads.emplace_back(run_events, std::ref(*state_->queue));
  }
}

void CompletionQueueLoop::join() {
  state_->threads.clear();
}

}  // namespace cytomill
