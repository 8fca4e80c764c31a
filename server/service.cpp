#include "server/service.h"

#include <grpcpp/server_builder.h>

#include <algorithm>
#include <functional>
#include <thread>
#include <vector>

#include "server/calls.h"

namespace cytomill {

struct Service::State {
  const Access& access;
  Handler& handler;
  OpenCalls& calls;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  RawService service{};
  std::vector<std::jthread> threads{};
};

Service::Service(grpc::ServerBuilder& builder, const Access& access, Handler& handler,
                 OpenCalls& calls)
    : state_(new State{access, handler, calls, builder.AddCompletionQueue()}) {
  builder.RegisterService(&state_->service);
}

Service::~Service() = default;

void Service::accept_calls() {
  // Only calls queue events, and each holds the site. So the queue is done with the last of them.
  const std::shared_ptr<const Site> site(
      new Site{state_->service, *state_->queue, state_->access, state_->handler, state_->calls},
      [](const Site* unused) {
        unused->queue.Shutdown();
        delete unused;
      });
  const unsigned threads = std::clamp(std::thread::hardware_concurrency() / 4, 2U, 16U);
  for (unsigned i = 0; i < threads; ++i) {
    await_calls(site);
    state_->threads.emplace_back(run_events, std::ref(*state_->queue));
  }
}

void Service::join() {
  state_->threads.clear();
}

}  // namespace cytomill
