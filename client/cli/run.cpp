#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/inputs.h"
#include "client/cli/progress.h"
#include "client/cli/results.h"
#include "client/cli/resume.h"
#include "client/cli/server_choice.h"
#include "client/cli/stage_totals.h"
#include "client/cli/summary.h"
#include "core/clock.h"

namespace cytomill::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kConnections = 16;

// The names of the files in `folder` that are inputs, or that inputs link to.
std::set<std::string> inputs_in(const fs::path& folder, const std::vector<InputFile>& inputs) {
  std::set<std::string> names;
  if (fs::is_empty(folder)) return names;
  const fs::path real_folder = fs::canonical(folder);
  for (const InputFile& input : inputs) {
    std::error_code unknown;
    const fs::path real = fs::canonical(input.path, unknown);
    if (real.parent_path() == real_folder) names.insert(real.filename());
  }
  return names;
}

// Enough to fill a GPU's decoding batches, unless the files are so large that they would fill
// memory.
std::size_t files_in_flight(const std::vector<InputFile>& inputs, const v1::Limits& limits) {
  constexpr std::uintmax_t kMostFiles = 128;
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{1} << 30;
  std::uintmax_t largest = 1;
  for (const InputFile& input : inputs) largest = std::max(largest, input.size);
  return std::max<std::uintmax_t>(1, std::min<std::uintmax_t>({kMostFiles, kMostBytes / largest,
                                                               limits.max_queue(), inputs.size()}));
}

class FolderRun {
 public:
  FolderRun(std::vector<InputFile> inputs, fs::path out, v1::ProcessRequest request,
            v1::Limits limits, Client& client, bool skips_existing)
      : inputs_(std::move(inputs)),
        out_(std::move(out)),
        request_(std::move(request)),
        limits_(std::move(limits)),
        client_(client),
        skips_existing_(skips_existing),
        fingerprint_(fingerprint_of(request_)),
        inputs_in_out_(inputs_in(out_, inputs_)),
        rows_(inputs_.size()) {}

  void process_all() {
    Progress progress(inputs_.size());
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> workers(files_in_flight(inputs_, limits_));
    for (std::jthread& worker : workers) {
      worker = std::jthread([&] {
        for (std::size_t i = next++; i < inputs_.size(); i = next++) {
          rows_[i] = process(inputs_[i]);
          if (!rows_[i].message.empty()) progress.note(rows_[i].file + ": " + rows_[i].message);
          progress.advance();
        }
      });
    }
  }

  void write_summary(std::optional<double> max_blur_px) {
    flag_blurred(rows_, max_blur_px);
    write_all({{"summary.csv", summary_csv(rows_)}});
  }

  void print_findings() const {
    if (skipped_ > 0) fmt::print("{} skipped, as done by an earlier run\n", skipped_.load());
    std::optional<std::int64_t> objects;
    for (const SummaryRow& row : rows_) {
      if (row.objects) objects = objects.value_or(0) + *row.objects;
    }
    if (objects) fmt::print("{} object{} in all\n", *objects, *objects == 1 ? "" : "s");
    for (const char* flag : {"blank", "blurred"}) {
      const auto fields = std::ranges::count(rows_, flag, &SummaryRow::flag);
      if (fields > 0) fmt::print("{} flagged as {} in summary.csv\n", fields, flag);
    }
  }

  [[nodiscard]] std::size_t total() const { return rows_.size(); }
  [[nodiscard]] std::size_t failures() const {
    return std::ranges::count(rows_, "error", &SummaryRow::status);
  }
  [[nodiscard]] const std::string& backend() const { return backend_; }
  [[nodiscard]] const StageTotals& stages() const { return stages_; }

 private:
  SummaryRow process(const InputFile& input) {
    const double start_ms = now_ms();
    SummaryRow row{input.path.string(), input.stem, "ok"};
    try {
      const std::string fingerprint = fingerprint_of(input, fingerprint_);
      if (auto earlier = skips_existing_ ? earlier_row(input, out_, fingerprint) : std::nullopt) {
        ++skipped_;
        return *earlier;
      }
      v1::ProcessResponse response = send(input);
      summarise(response, row);
      {
        const std::scoped_lock lock(mutex_);
        stages_.add(response);
        backend_ = response.backend();
      }
      write_all(result_files(input.stem, std::move(response), fingerprint));
    } catch (const std::exception& error) {
      row = {.file = row.file, .stem = row.stem, .status = "error", .message = error.what()};
    }
    row.ms = now_ms() - start_ms;
    return row;
  }

  v1::ProcessResponse send(const InputFile& input) {
    if (input.size > limits_.max_message_bytes()) {
      throw std::runtime_error(
          fmt::format("the file has {} bytes; the server's limit is {} (--max-message-bytes)",
                      input.size, limits_.max_message_bytes()));
    }
    return client_.process({request_, share(read_file(input.path))});
  }

  void write_all(const std::vector<ResultFile>& files) const {
    for (const ResultFile& file : files) {
      if (inputs_in_out_.contains(file.name)) {
        throw std::runtime_error("a result would replace the input " + file.name +
                                 "; choose another --out");
      }
    }
    for (const ResultFile& file : files) write_file(out_ / file.name, file.contents);
  }

  std::vector<InputFile> inputs_;
  fs::path out_;
  v1::ProcessRequest request_;
  v1::Limits limits_;
  Client& client_;
  bool skips_existing_;
  std::string fingerprint_;
  std::set<std::string> inputs_in_out_;
  std::vector<SummaryRow> rows_;
  std::mutex mutex_;
  StageTotals stages_;
  std::string backend_;
  std::atomic<std::size_t> skipped_ = 0;
};

}  // namespace

int run(const RunOptions& options) {
  v1::ProcessRequest request = make_request(options.request);
  request.set_geojson(options.geojson);
  request.set_assess_quality(!options.no_quality);
  std::vector<InputFile> inputs = find_inputs(options.paths, options.out);
  ClientOptions calls = with_credentials(options.server, {.connections = kConnections});
  // Nothing restarts a private server.
  if (!options.server.address.empty())
    calls.reconnect_time = in_milliseconds(options.reconnect_seconds);
  const ServerChoice server(options.server.address, options.request.backend);
  Client client(server.address(), calls);
  const v1::DescribeResponse offer = check_request(client, server.address(), request);
  if (std::error_code error; !fs::create_directories(options.out, error) && error) {
    throw UsageError(fmt::format("cannot make the folder {}: {}", options.out, error.message()));
  }
  if (options.skip_existing) remove_abandoned_writes(options.out);

  const double start_ms = now_ms();
  FolderRun folder(std::move(inputs), options.out, std::move(request), offer.limits(), client,
                   options.skip_existing);
  folder.process_all();
  folder.write_summary(options.max_blur_px);
  const std::size_t succeeded = folder.total() - folder.failures();
  fmt::print("{} of {} done in {:.2f} s{}; the results are in {}\n", succeeded, folder.total(),
             (now_ms() - start_ms) / 1000,
             folder.backend().empty() ? "" : " on " + folder.backend(), options.out);
  folder.print_findings();
  if (options.timings) fmt::print("{}", folder.stages().table());
  return folder.failures() == 0 ? 0 : 1;
}

}  // namespace cytomill::cli
