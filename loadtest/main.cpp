#include <algorithm>
#include <chrono>
#include <utility>

#include "client/cli/commands/inputs.h"
#include "client/cli/files.h"
#include "client/cli/options/request_flags.h"
#include "client/cli/options/server_flags.h"
#include "core/app/heap.h"
#include "core/app/lock_checks.h"
#include "core/base/clock.h"
#include "loadtest/canceller.h"
#include "loadtest/generator.h"
#include "loadtest/report.h"

namespace cytomill::loadtest {
namespace {

struct Options {
  std::vector<std::string> paths;
  cli::ServerOptions server;
  cli::RequestOptions request;
  Load load;
  int connections = 16;
  double timeout_seconds = 30;
  double cancelled_share = 0;
  bool retries = false;
  bool json = false;
  std::string timeline;
};

void add_flags(CLI::App& app, Options& options) {
  constexpr double kDay = 86400;
  app.add_option("paths", options.paths, "Images, or folders of them, which are sent in turn")
      ->required()
      ->type_name("FILE|FOLDER");
  cli::add_server_flags(app, options.server, "The server to measure")->required();
  cli::add_request_flags(app, options.request);
  app.add_option("--concurrency", options.load.concurrency, "Keep this many requests in flight")
      ->check(CLI::Range(1, 4096));
  app.add_option("--rate", options.load.rate, "Send this many requests a second, on a timetable")
      ->check(CLI::Range(0.01, 1e6));
  app.add_option("--seconds", options.load.seconds, "How long to measure")
      ->check(CLI::Range(0.01, kDay))
      ->capture_default_str();
  app.add_option("--warmup", options.load.warmup_seconds, "Seconds of load before that")
      ->check(CLI::Range(0.0, kDay))
      ->capture_default_str();
  app.add_option("--connections", options.connections, "Requests take turns on these")
      ->check(CLI::Range(1, 256))
      ->capture_default_str();
  app.add_option("--timeout", options.timeout_seconds, "Each request's deadline, in seconds")
      ->check(CLI::Range(0.001, kDay))
      ->capture_default_str();
  app.add_flag("--retry", options.retries, "Back off and try again while the server is busy");
  app.add_option("--cancel", options.cancelled_share,
                 "Cancel this share of the requests on their way")
      ->check(CLI::Range(0.0, 1.0));
  app.add_flag("--json", options.json, "Print the report as one JSON object");
  app.add_option("--timeline", options.timeline, "Write the first requests' stages, for Perfetto")
      ->type_name("FILE");
}

int measure(const Options& options) {
  if ((options.load.concurrency > 0) == (options.load.rate > 0)) {
    throw cli::UsageError("give either --concurrency N or --rate R");
  }
  if (cli::is_each(options.request.z) || cli::is_each(options.request.t))
    throw cli::UsageError("`each` is for cytomill run; give --z and --t one place here");
  v1::ProcessRequest prototype = cli::make_request(options.request);
  const std::vector<std::string> further = cli::files_of_inputs(options.request);
  const std::vector<cli::InputFile> inputs = cli::find_inputs(options.paths).inputs;
  const int connections = options.load.rate > 0
                              ? options.connections
                              : std::min(options.connections, options.load.concurrency);
  // The check has its own client, so that a very short --timeout does not apply to it.
  const std::string& address = options.server.address;
  ClientOptions calls =
      cli::with_credentials(options.server, {.timeout = std::chrono::seconds(10)});
  Client checker(address, calls);
  cli::resolve_recipe(checker, address, prototype);
  cli::check_request(checker, address, prototype);
  for (int i = 0; i < prototype.inputs_size(); ++i) {
    if (!further[i].empty()) prototype.mutable_inputs(i)->set_encoded(cli::read_file(further[i]));
  }
  std::vector<PackedRequest> requests;
  requests.reserve(inputs.size());
  for (const cli::InputFile& input : inputs) {
    requests.emplace_back(prototype, share(cli::read_file(input.path)));
  }
  calls.connections = connections;
  calls.timeout = cli::in_milliseconds(options.timeout_seconds);
  calls.retry_while_busy = options.retries;
  Client client(address, calls);

  Canceller canceller(options.cancelled_share);
  const Measurements measured =
      generate(options.load, requests.size(), [&](std::size_t input, const auto& done) {
        const auto report = [&canceller, done, sent_ms = now_ms()](v1::ProcessResponse response) {
          if (!response.has_error()) canceller.note_latency(now_ms() - sent_ms);
          done(std::move(response));
        };
        client.process_async(requests[input], report, canceller.next_token());
      });
  fmt::print("{}", options.json ? json_report(measured) : text_report(measured));
  if (!options.timeline.empty()) cli::write_file(options.timeline, timeline_json(measured));
  // Refusals are what an overload test measures, so they alone are no failure.
  return measured.mismatches == 0 && !measured.latencies_ms.empty() ? 0 : 1;
}

}  // namespace
}  // namespace cytomill::loadtest

int main(int argc, char** argv) {
  cytomill::keep_freed_memory();
  cytomill::skip_deadlock_checks();
  return cytomill::cli::report_failure("cytomill-loadtest", [&] {
    CLI::App app("Measures a Cytomill server, and checks that its replies agree.",
                 "cytomill-loadtest");
    cytomill::loadtest::Options options;
    cytomill::loadtest::add_flags(app, options);
    if (const auto status = cytomill::parse_command_line(app, argc, argv)) return *status;
    return cytomill::loadtest::measure(options);
  });
}
