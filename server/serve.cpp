#include "server/serve.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/app/heap.h"
#include "core/app/lock_checks.h"
#include "server/api/handler.h"
#include "server/config.h"
#include "server/rpc/authenticator.h"
#include "server/rpc/grpc_server.h"
#include "server/scheduling/scheduler.h"
#include "server/telemetry/log.h"
#include "server/telemetry/metrics.h"

namespace cytomill {
namespace {

constexpr int kWrongFlags = 2;
constexpr int kDeviceLost = 3;

// Blocked before any thread starts, so that they all inherit it and only sigtimedwait sees them.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// A library's call cannot be interrupted, and standard error may be a full pipe. Either could
// otherwise keep the process for ever.
void exit_regardless_after(int seconds) {
  std::signal(SIGALRM, [](int) { std::_Exit(EXIT_FAILURE); });
  alarm(seconds);
}

// Without waiting for the stages that are still running. As the connections close, their clients
// get UNAVAILABLE.
[[noreturn]] void exit_now(int status, std::string_view reason) {
  log(LogLevel::kError, reason);
  stop_logging();
  std::_Exit(status);
}

// Only once nothing more can go wrong, so that a failure to start is the only line.
void log_start(const Config& config, const Authenticator& access, const Backends& backends,
               const Metrics::Endpoint* metrics, const std::string& address) {
  for (const std::string& warning : backends.warnings()) log(LogLevel::kWarning, warning);
  log(LogLevel::kInfo, backends.explanation());
  if (metrics != nullptr) {
    const std::string host = config.metrics_listen.substr(0, config.metrics_listen.rfind(':'));
    log(LogLevel::kInfo, fmt::format("metrics at http://{}:{}/metrics", host, metrics->port()));
  }
  if (!is_local(config.listen) && access.wants_token() && access.tls()->key.empty()) {
    log(LogLevel::kWarning, "tokens and images cross the network unencrypted (see --tls-cert)");
  }
  log(LogLevel::kInfo, "listening on " + address, {{"address", address}});
}

void reload(Authenticator& access) {
  try {
    access.reload();
    log(LogLevel::kInfo, "reloaded the tokens and certificates");
  } catch (const std::exception& error) {
    log(LogLevel::kError, fmt::format("kept the old tokens and certificates: {}", error.what()));
  }
}

void serve(const Config& config, Authenticator& access, const StartGpus& start_gpus,
           const sigset_t& signals) {
  constexpr int kSecondsToStop = 5;
  constexpr std::chrono::seconds kTimeToReportLoss(2);
  constexpr timespec kTick{.tv_sec = 1, .tv_nsec = 0};
  constexpr int kTicksToKeepMemory = 5;

  const Backends backends(config, start_gpus);
  Metrics metrics(config, backends);
  std::atomic<bool> device_lost = false;
  Scheduler scheduler({.backends = backends.all(),
                       .cpu_workers = config.workers,
                       .max_queue = config.max_queue,
                       .max_queue_bytes = config.max_queue_bytes,
                       .on_batch = [&](std::size_t images) { metrics.count_batch(images); }});
  SlideService slides(config, backends, scheduler, metrics);
  std::unique_ptr<Metrics::Endpoint> endpoint;
  if (config.metrics_listen != "off")
    endpoint = metrics.serve(config.metrics_listen, scheduler, slides.spool());
  Handler handler(config, backends, scheduler, slides, metrics, [&] {
    if (!device_lost.exchange(true)) kill(getpid(), SIGTERM);
  });
  GrpcServer server(config, access, handler, scheduler.admission());
  log_start(config, access, backends, endpoint.get(), server.address());

  for (std::uint64_t tick = 1;; ++tick) {
    const int signal = sigtimedwait(&signals, nullptr, &kTick);
    if (signal == SIGTERM || signal == SIGINT) break;
    if (signal == SIGHUP) reload(access);
    server.drop_slow_readers();
    if (tick % kTicksToKeepMemory == 0) give_back_freed_memory();
  }
  const auto patience =
      device_lost ? kTimeToReportLoss : std::chrono::seconds(config.shutdown_seconds);
  exit_regardless_after(static_cast<int>(patience.count()) + kSecondsToStop);
  if (!device_lost) log(LogLevel::kInfo, "shutting down once accepted requests are answered");
  const bool drained = server.drain(patience);
  slides.spool().remove_folders_in_use();
  if (device_lost) exit_now(kDeviceLost, "exiting, because a GPU cannot be used until a restart");
  if (!drained) exit_now(EXIT_FAILURE, "requests were dropped, because --shutdown-seconds ran out");
}

int report(const std::exception& error, int status) {
  std::fprintf(stderr, "cytomill-server: %s\n", error.what());
  return status;
}

}  // namespace

int run_server(int argc, char** argv, const StartGpus& start_gpus) {
  keep_freed_memory();
  skip_deadlock_checks();
  share_few_heaps();
  int status_on_failure = kWrongFlags;
  try {
    const auto parsed = parse_config(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    const auto& config = std::get<Config>(parsed);
    Authenticator access(config.access, config.listen);
    status_on_failure = EXIT_FAILURE;
    const sigset_t signals = block_signals();
    std::signal(SIGPIPE, SIG_IGN);
    start_logging(config.log_level);
    serve(config, access, start_gpus, signals);
    stop_logging();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    return report(error, status_on_failure);
  }
}

}  // namespace cytomill
