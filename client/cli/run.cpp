#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <sstream>
#include <thread>
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/inputs.h"
#include "client/cli/out_folder.h"
#include "client/cli/progress.h"
#include "client/cli/results.h"
#include "client/cli/resume.h"
#include "client/cli/server_choice.h"
#include "client/cli/slides.h"
#include "client/cli/stage_totals.h"
#include "client/cli/summary.h"
#include "core/clock.h"
#include "core/mapped_file.h"

namespace cytomill::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kConnections = 16;

// Enough to fill a GPU's decoding batches, unless the files are so large that they would fill
// memory.
std::size_t files_in_flight(const std::vector<InputFile>& inputs, const v1::Limits& limits) {
  constexpr std::uintmax_t kMostFiles = 128;
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{1} << 30;
  std::uintmax_t largest = 1;
  for (const InputFile& input : inputs) {
    // A longer one is uploaded in chunks.
    if (input.size <= limits.max_message_bytes()) largest = std::max(largest, input.size);
  }
  return std::max<std::uintmax_t>(1, std::min<std::uintmax_t>({kMostFiles, kMostBytes / largest,
                                                               limits.max_queue(), inputs.size()}));
}

class FolderRun {
 public:
  FolderRun(std::vector<InputFile> inputs, const RunOptions& options, v1::ProcessRequest request,
            v1::Limits limits, Client& client)
      : inputs_(std::move(inputs)),
        out_(options.out, inputs_),
        request_(std::move(request)),
        limits_(std::move(limits)),
        client_(client),
        slides_(options.slides, request_, client, out_),
        skips_existing_(options.skip_existing),
        fingerprint_(fingerprint_of(request_) + slides_.options_as_bytes()),
        rows_(inputs_.size()) {}

  void process_all() {
    Progress progress(inputs_.size());
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> workers(files_in_flight(inputs_, limits_));
    for (std::jthread& worker : workers) {
      worker = std::jthread([&] {
        for (std::size_t i = next++; i < inputs_.size(); i = next++) {
          rows_[i] = process(inputs_[i], progress);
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
  SummaryRow process(const InputFile& input, Progress& progress) {
    const double start_ms = now_ms();
    SummaryRow row{input.path.string(), input.stem, "ok"};
    try {
      const std::string fingerprint = fingerprint_of(input, fingerprint_);
      if (auto earlier =
              skips_existing_ ? earlier_row(input, out_.path(), fingerprint) : std::nullopt) {
        ++skipped_;
        return *earlier;
      }
      const v1::ProcessResponse response = send(input, fingerprint, progress);
      summarise(response, row);
      const std::scoped_lock lock(mutex_);
      stages_.add(response);
      backend_ = response.backend();
    } catch (const std::exception& error) {
      row = {.file = row.file, .stem = row.stem, .status = "error", .message = error.what()};
    }
    row.ms = now_ms() - start_ms;
    return row;
  }

  // Writes the input's results, and returns the rest of its reply.
  v1::ProcessResponse send(const InputFile& input, const std::string& fingerprint,
                           Progress& progress) {
    constexpr std::uintmax_t kWorthMappingBytes = 16 << 20;
    const bool is_too_long = input.size > limits_.max_message_bytes();
    if ((is_too_long && slides_.takes_past("max-message-bytes")) ||
        ((is_too_long || input.size > kWorthMappingBytes) &&
         slides_.takes(MappedFile(input.path).bytes()))) {
      std::ifstream file(input.path, std::ios::binary);
      return slides_.send(input, file, fingerprint, progress);
    }
    if (is_too_long) {
      throw std::runtime_error(
          fmt::format("the file has {} bytes; the server's limit is {} (--max-message-bytes)",
                      input.size, limits_.max_message_bytes()));
    }
    const SharedBytes bytes = share(read_file(input.path));
    try {
      if (!slides_.takes(bytes.bytes)) return send_field(input, bytes, fingerprint);
    } catch (const RpcError& error) {
      if (!slides_.takes_past(error.limit())) throw;
    }
    std::istringstream file{std::string(bytes.bytes)};
    return slides_.send(input, file, fingerprint, progress);
  }

  v1::ProcessResponse send_field(const InputFile& input, const SharedBytes& bytes,
                                 const std::string& fingerprint) {
    v1::ProcessResponse response = client_.process({request_, bytes});
    write_all(result_files(input.stem, response, fingerprint));
    return response;
  }

  void write_all(const std::vector<ResultFile>& files) const {
    std::vector<fs::path> places;
    places.reserve(files.size());
    for (const ResultFile& file : files) places.push_back(out_.place_for(file.name));
    for (std::size_t i = 0; i < files.size(); ++i) write_file(places[i], files[i].contents);
  }

  std::vector<InputFile> inputs_;
  OutFolder out_;
  v1::ProcessRequest request_;
  v1::Limits limits_;
  Client& client_;
  SlideSender slides_;
  bool skips_existing_;
  std::string fingerprint_;
  std::vector<SummaryRow> rows_;
  std::mutex mutex_;
  StageTotals stages_;
  std::string backend_;
  std::atomic<std::size_t> skipped_ = 0;
};

}  // namespace

int run(const RunOptions& options) {
  const std::vector<int>& region = options.slides.region;
  if (!region.empty() && (region.size() != 4 || region[2] == 0 || region[3] == 0)) {
    throw UsageError("--region takes X,Y,WIDTH,HEIGHT, as in 2000,500,4096,4096");
  }
  v1::ProcessRequest request = make_request(options.request);
  request.set_geojson(options.geojson);
  request.set_assess_quality(!options.no_quality);
  std::vector<InputFile> inputs = find_inputs(options.paths, options.out);
  ClientOptions calls = with_credentials(options.server, {.connections = kConnections});
  // Nothing restarts a private server.
  if (!options.server.address.empty())
    calls.reconnect_time = in_milliseconds(options.reconnect_seconds);
  ServerChoice server(options.server.address, options.request.backend);
  Client client(server.address(), calls);
  const v1::DescribeResponse offer = check_request(client, server.address(), request);
  if (std::error_code error; !fs::create_directories(options.out, error) && error) {
    throw UsageError(fmt::format("cannot make the folder {}: {}", options.out, error.message()));
  }
  if (options.skip_existing) remove_abandoned_writes(options.out);

  const double start_ms = now_ms();
  FolderRun folder(std::move(inputs), options, std::move(request), offer.limits(), client);
  folder.process_all();
  if (folder.failures() > 0) server.stop_gently();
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
