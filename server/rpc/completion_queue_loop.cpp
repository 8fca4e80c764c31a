#include "server/rpc/completion_queue_loop.h"

#include <grpcpp/server_builder.h>

#include <algorithm>
#include <functional>
#include <thread>
#include <vector>

#include "core/app/machine.h"
#include "server/rpc/calls.h"

namespace cytomill {

struct Service::State {
  const Access& access;
  Handler& handler;
  OpenCalls& calls;
  Uploads& uploads;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  RawService service{};
  std::vector<std::jthread> threads{};
};

Service::Service(grpc::ServerBuilder& builder, const Access& access, Handler& handler,
                 OpenCalls& calls, Uploads& uploads)
    : state_(new State{access, handler, calls, uploads, builder.AddCompletionQueue()}) {
  builder.RegisterService(&state_->service);
}

Service::~Service() = default;

void Service::accept_calls() {
  // Only calls queue events, and each holds the site. So the queue is done with the last of them.
  const std::shared_ptr<const Site> site(new Site{state_->service, *state_->queue, state_->access,
                                                  state_->handler, state_->calls, state_->uploads},
                                         [](const Site* unused) {
                                           unused->queue.Shutdown();
                                           delete unused;
                                         });
  const int threads = std::clamp(usable_cores() / 4, 2, 16);
  for (int i = 0; i < threads; ++i) {
    await_calls(site);
    state_->threads.emplace_back(run_events, std::ref(*state_->queue));
  }
}

void Service::join() {
  state_->threads.clear();
}

}  // namespace cytomill
