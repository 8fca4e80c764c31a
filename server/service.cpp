#include "server/service.h"

#include <grpcpp/server_builder.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>
#include <vector>

#include "server/calls.h"

namespace cytomill {

struct Service::State {
  const Access& access;
  Handler& handler;
  OpenCalls& calls;
  RawService service{};
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues{};
  std::vector<std::jthread> threads{};
};

Service::Service(grpc::ServerBuilder& builder, const Access& access, Handler& handler,
                 OpenCalls& calls)
    : state_(new State{access, handler, calls}) {
  builder.RegisterService(&state_->service);
  state_->queues.push_back(builder.AddCompletionQueue());
}

Service::~Service() = default;

void Service::join() {
  state_->threads.clear();
}

void Service::accept_calls() {
  const int threads = std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / 2, 2, 16);
  for (const auto& queue : state_->queues) {
    // Only calls queue events, and each holds the site. So the queue is done with the last of them.
    const std::shared_ptr<const Site> site(
        new Site{state_->service, *queue, state_->access, state_->handler, state_->calls},
        [](const Site* unused) {
          unused->queue.Shutdown();
          delete unused;
        });
    for (int i = 0; i < threads; ++i) {
      await_calls(site);
      state_->threads.emplace_back([&queue] { run_events(*queue); });
    }
  }
}

}  // namespace cytomill
