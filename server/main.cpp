#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/heap.h"
#include "server/backends.h"
#include "server/config.h"
#include "server/grpc_server.h"
#include "server/handler.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/scheduler.h"

namespace cytomill {
namespace {

// Blocked before any thread starts, so that they all inherit it and only sigwait sees the signals.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// A stage cannot be interrupted, so a long one could otherwise keep the process for ever.
void exit_regardless_after(int seconds) {
  std::signal(SIGALRM, [](int) { std::_Exit(EXIT_FAILURE); });
  alarm(seconds);
}

int serve(const Config& config) {
  constexpr int kSecondsToStopWorkers = 5;
  const sigset_t stop_signals = block_stop_signals();
  std::signal(SIGPIPE, SIG_IGN);
  start_logging(config.log_level);

  const Backends backends(config);
  Metrics metrics(backends);
  Scheduler scheduler({.backends = backends.all(),
                       .cpu_workers = config.workers,
                       .max_queue = config.max_queue,
                       .max_queue_bytes = config.max_queue_bytes,
                       .on_batch = [&](std::size_t images) { metrics.count_batch(images); }});
  std::unique_ptr<Metrics::Endpoint> endpoint;
  if (config.metrics_listen != "off") {
    endpoint = metrics.serve(config.metrics_listen, scheduler);
    log(LogLevel::kInfo,
        fmt::format("metrics at http://{}:{}/metrics",
                    config.metrics_listen.substr(0, config.metrics_listen.rfind(':')),
                    endpoint->port()));
  }
  Handler handler(config, backends, scheduler, metrics);
  GrpcServer server(config, handler);
  log(LogLevel::kInfo, "listening on " + server.address());

  int received = 0;
  sigwait(&stop_signals, &received);
  log(LogLevel::kInfo, "shutting down once accepted requests are answered");
  exit_regardless_after(config.shutdown_seconds + kSecondsToStopWorkers);
  if (server.shut_down()) return EXIT_SUCCESS;
  log(LogLevel::kError, "requests were cancelled, because --shutdown-seconds ran out");
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace cytomill

int main(int argc, char** argv) {
  cytomill::keep_freed_memory();
  try {
    const auto config = cytomill::parse_config(argc, argv);
    if (const int* status = std::get_if<int>(&config)) return *status;
    return cytomill::serve(std::get<cytomill::Config>(config));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cytomill-server: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
