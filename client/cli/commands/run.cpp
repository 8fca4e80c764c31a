#include <fmt/format.h>
#include <fmt/ranges.h>
#include <grpcpp/support/status_code_enum.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/input_sender.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/commands/interruption.h"
#include "client/cli/commands/server_choice.h"
#include "client/cli/commands/slides.h"
#include "client/cli/fields/field_plan.h"
#include "client/cli/fields/places.h"
#include "client/cli/output/progress.h"
#include "client/cli/output/results.h"
#include "client/cli/output/results_folder.h"
#include "client/cli/output/stage_totals.h"
#include "client/cli/output/summary.h"
#include "codec/annotations.h"
#include "core/base/clock.h"
#include "core/base/error.h"

namespace cytomill::cli {
namespace {

constexpr int kConnections = 16;

// Whether the fault is the input's. One of the server, the network or the disk may pass.
bool is_refusal(const std::exception& error) {
  if (const auto* own = dynamic_cast<const Error*>(&error))
    return own->code() == ErrorCode::kInvalidArgument;
  const auto* answer = dynamic_cast<const RpcError*>(&error);
  return answer != nullptr && answer->code() == grpc::INVALID_ARGUMENT;
}

// A full queue refuses some requests for a moment all the time, which is not worth a line.
void say_when_waiting(const std::string& message, std::chrono::milliseconds waited) {
  constexpr std::chrono::seconds kLeastWait(1);
  constexpr double kMsBetweenLines = 10'000;
  static std::atomic<double> quiet_until_ms = 0;
  double seen = quiet_until_ms;
  if (waited < kLeastWait || now_ms() < seen ||
      !quiet_until_ms.compare_exchange_strong(seen, now_ms() + kMsBetweenLines))
    return;
  Progress::print_line("waiting, because " + message);
}

void print_findings(const std::vector<SummaryRow>& rows) {
  std::optional<std::int64_t> objects;
  for (const SummaryRow& row : rows) {
    if (row.objects) objects = objects.value_or(0) + *row.objects;
  }
  if (objects) fmt::print("{} object{} in all\n", *objects, *objects == 1 ? "" : "s");
  for (const char* flag : {"blank", "blurred"}) {
    const auto fields = std::ranges::count(rows, flag, &SummaryRow::flag);
    if (fields > 0) fmt::print("{} flagged as {} in summary.csv\n", fields, flag);
  }
}

class FolderRun {
 public:
  FolderRun(ResultsFolder& folder, InputSender& sender, bool skips_existing)
      : folder_(folder), sender_(sender), skips_existing_(skips_existing) {}

  void process_all(const std::vector<std::string>& warnings) {
    const std::vector<InputFile>& inputs = folder_.inputs();
    Progress progress(inputs.size());
    for (const std::string& warning : warnings) progress.note(warning);
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> workers(sender_.most_in_flight());
    for (std::jthread& worker : workers) {
      worker = std::jthread([&] {
        for (std::size_t i = next++; i < inputs.size(); i = next++) {
          const std::string message = process(inputs[i], progress);
          if (!message.empty()) {
            progress.note(
                fmt::format("{}{}: {}", inputs[i].path.string(), place_of(inputs[i]), message));
          }
          progress.advance();
        }
      });
    }
  }

  [[nodiscard]] std::size_t skipped() const { return skipped_; }
  [[nodiscard]] const std::string& backend() const { return backend_; }
  [[nodiscard]] const StageTotals& stages() const { return stages_; }

 private:
  // Returns the input's error or its warnings.
  std::string process(const InputFile& input, Progress& progress) {
    const double start_ms = now_ms();
    try {
      if (const SummaryRow* earlier = skips_existing_ ? folder_.keep_finished(input) : nullptr) {
        ++skipped_;
        return earlier->message;
      }
      const v1::ProcessResponse response = sender_.send(input, start_ms, progress);
      const std::scoped_lock lock(mutex_);
      stages_.add(response);
      backend_ = response.backend();
      return fmt::format("{}", fmt::join(response.warnings(), "; "));
    } catch (const std::exception& error) {
      folder_.fail(input, error.what(), is_refusal(error), start_ms);
      return error.what();
    }
  }

  ResultsFolder& folder_;
  InputSender& sender_;
  bool skips_existing_;
  std::mutex mutex_;
  StageTotals stages_;
  std::string backend_;
  std::atomic<std::size_t> skipped_ = 0;
};

void check_options(const RunOptions& options) {
  const std::vector<int>& region = options.slides.region;
  if (!region.empty() && (region.size() != 4 || region[2] == 0 || region[3] == 0)) {
    throw UsageError("--region takes X,Y,WIDTH,HEIGHT, as in 2000,500,4096,4096");
  }
  if (!options.models.empty() && !options.server.address.empty()) {
    throw UsageError(fmt::format(
        "--models is for the private server; give it to the cytomill-server at {} instead",
        options.server.address));
  }
}

std::string read_annotations_file(const std::string& path) {
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) > kMaxAnnotationBytes && !unknown) {
    throw UsageError(
        fmt::format("--within: {} is over the limit of {} MiB, so export only the annotations",
                    path, kMaxAnnotationBytes >> 20));
  }
  try {
    return read_file(path);
  } catch (const std::system_error& error) {
    throw UsageError(fmt::format("--within: {}", error.what()));
  }
}

ClientOptions client_options(const RunOptions& options) {
  ClientOptions calls = with_credentials(options.server, {.connections = kConnections});
  calls.on_busy = say_when_waiting;
  // Nothing restarts a private server.
  if (!options.server.address.empty())
    calls.reconnect_time = in_milliseconds(options.reconnect_seconds);
  return calls;
}

// `job` has no request yet.
void set_fingerprints(std::vector<InputFile>& inputs, const v1::ProcessRequest& request,
                      const v1::SlideJob& job, const v1::DescribeResponse& offer) {
  std::string fingerprint = fingerprint_of(request) + job.SerializeAsString();
  for (const v1::ModelInfo& model : offer.checked_models()) fingerprint += model.sha256();
  for (InputFile& input : inputs) {
    input.fingerprint = input.parts ? fingerprint_of(input.origin, *input.parts, fingerprint)
                                    : fingerprint_of(input, fingerprint);
  }
}

}  // namespace

int run(const RunOptions& options) {
  check_options(options);
  v1::ProcessRequest request = make_request(options.request);
  request.set_geojson(options.geojson);
  request.set_assess_quality(!options.no_quality);
  if (options.within) request.set_within(read_annotations_file(*options.within));
  if (options.density_um) request.set_density_um(*options.density_um);
  const FieldPlan plan(options.match, options.request, request);
  Search search = find_inputs(options.paths);
  plan.form_fields(search);
  const ClientOptions calls = client_options(options);
  ServerChoice server(options.server.address, options.request.backend, options.models);
  Client client(server.address(), calls);
  resolve_recipe(client, server.address(), request);
  const v1::DescribeResponse offer = check_request(client, server.address(), request);

  const double start_ms = now_ms();
  v1::SlideJob job = make_slide_job(options.slides);
  set_fingerprints(search.inputs, request, job, offer);
  *job.mutable_request() = request;
  std::optional<ResultsFolder> folder;
  // Opening the folder already writes into it, so a signal waits for that to end.
  std::mutex opening;
  const Interruption interruption(
      [&] {
        opening.lock();
        if (folder) folder->abandon();
      },
      [&] {
        if (folder) folder->write_abandoned_tables();
      });
  {
    const std::scoped_lock lock(opening);
    folder.emplace(
        options.out, std::move(search.inputs),
        ResultsFolder::Intent{options.paths, ExpectedEndings(request, offer),
                              Method(job, offer, options.within),
                              BatchOptions(options.group_by, plan.columns(), offer),
                              options.overwrite, options.skip_existing, options.max_blur_px});
  }
  plan.remove_choices_of_files(*job.mutable_request());
  InputSender sender(job, options.slides.at_once, offer, client, *folder);
  FolderRun work(*folder, sender, options.skip_existing);
  work.process_all(search.warnings);
  const auto [rows, tables] = folder->finish();

  const auto failures = std::ranges::count(rows, "error", &SummaryRow::status);
  if (failures > 0) server.stop_gently();
  fmt::print("{} of {} done in {:.2f} s{}; the results are in {}\n", std::ssize(rows) - failures,
             rows.size(), (now_ms() - start_ms) / 1000,
             work.backend().empty() ? "" : " on " + work.backend(), options.out);
  if (!search.skipped.empty()) fmt::print("Skipped in the search: {}\n", printable(search.skipped));
  if (work.skipped() > 0) fmt::print("{} skipped, as done by an earlier run\n", work.skipped());
  print_findings(rows);
  if (!tables.empty()) fmt::print("Tables of all the fields: {}\n", fmt::join(tables, ", "));
  if (options.timings) fmt::print("{}", work.stages().table());
  return failures == 0 ? 0 : 1;
}

}  // namespace cytomill::cli
