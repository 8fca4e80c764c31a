#include "client/cli/commands/input_sender.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "client/cli/fields/field_request.h"
#include "client/cli/files.h"
#include "client/cli/output/results.h"
#include "core/base/mapped_file.h"

namespace cytomill::cli {
namespace {

// Larger stacks are not held in memory.
constexpr std::uintmax_t kMostStackBytes = 128 << 20;
// Smaller stacks are sent whole for each of their places.
constexpr std::uintmax_t kWorthCuttingBytes = 1 << 20;
// A larger file is looked at before it is read, in case it is a slide.
constexpr std::uintmax_t kWorthMappingBytes = 16 << 20;

bool has_place(const InputFile& input) {
  return input.parts && (input.parts->z || input.parts->t);
}

// It frees the request's copy of the files before the wait for the server.
PackedRequest packed(v1::ProcessRequest&& request) {
  return {v1::ProcessRequest(std::move(request))};
}

}  // namespace

InputSender::InputSender(v1::SlideJob job, std::size_t slides_at_once,
                         const v1::DescribeResponse& offer, Client& client, ResultsFolder& folder)
    : job_(std::move(job)),
      limits_(offer.limits()),
      client_(client),
      folder_(folder),
      slides_(job_, slides_at_once, client, folder),
      cutter_(offer) {}

// Enough to fill a GPU's decoding batches, unless the files are so large that they would fill
// memory.
std::size_t InputSender::most_in_flight() const {
  constexpr std::uintmax_t kMostFiles = 128;
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{1} << 30;
  // Several files are copied into their request, and give several images' worth of results.
  constexpr std::uintmax_t kWeightOfParts = 4;
  std::uintmax_t largest = 1;
  for (const InputFile& input : folder_.inputs()) {
    std::uintmax_t weight = input.size;
    if (has_place(input)) {
      weight = std::min(input.size, kMostStackBytes);
    } else if (input.parts && input.parts->has_several_files()) {
      weight = is_streamed(input) ? 0 : kWeightOfParts * input.size;
    } else if (input.size > limits_.max_message_bytes()) {
      weight = 0;  // It is uploaded in chunks.
    }
    largest = std::max<std::uintmax_t>(largest, weight + job_.request().within().size());
  }
  return std::max<std::uintmax_t>(
      1, std::min<std::uintmax_t>(
             {kMostFiles, kMostBytes / largest, limits_.max_queue(), folder_.inputs().size()}));
}

bool InputSender::is_streamed(const InputFile& input) const {
  constexpr std::uintmax_t kFramingBytes = 32;  // For each file.
  std::uintmax_t bytes = input.size + job_.ByteSizeLong();
  bool is_stack = has_place(input);
  for (const FieldInput& each : input.parts->inputs) {
    bytes += kFramingBytes * each.files.size();
    is_stack = is_stack || each.files.size() > 1;
  }
  return bytes > limits_.max_message_bytes() || (is_stack && input.size > kMostStackBytes);
}

v1::ProcessResponse InputSender::send(const InputFile& input, double start_ms, Progress& progress) {
  if (!input.parts) return send_file({input, job_, start_ms, progress});
  if (!input.parts->error.empty()) throw std::runtime_error(input.parts->error);
  v1::SlideJob job = job_;
  *job.mutable_request() = request_for(job_.request(), *input.parts);
  const Call call{input, job, start_ms, progress};
  if (has_place(input) && input.size > kWorthCuttingBytes && !slides_.takes("")) {
    if (std::optional<v1::ProcessResponse> response = try_cut(call))
      return write(call, *std::move(response));
  }
  return input.parts->has_several_files() || has_place(input) ? send_files(call) : send_file(call);
}

v1::ProcessResponse InputSender::send_file(const Call& call) {
  const InputFile& input = call.input;
  const bool is_too_long = input.size > limits_.max_message_bytes();
  if ((is_too_long && slides_.takes_past("max-message-bytes")) ||
      ((is_too_long || input.size > kWorthMappingBytes) &&
       slides_.takes(MappedFile(input.path).bytes()))) {
    std::ifstream file(input.path, std::ios::binary);
    return slides_.send(input, call.job, file, call.start_ms, call.progress);
  }
  if (is_too_long) {
    throw std::runtime_error(
        fmt::format("the file has {} bytes; the server's limit is {} (--max-message-bytes)",
                    input.size, limits_.max_message_bytes()));
  }
  const SharedBytes bytes = read_file(input.path, input.size);
  if (!slides_.takes(bytes.bytes)) {
    if (std::optional<v1::ProcessResponse> response = try_process({call.job.request(), bytes}))
      return write(call, *std::move(response));
  }
  std::istringstream file{std::string(bytes.bytes)};
  return slides_.send(input, call.job, file, call.start_ms, call.progress);
}

v1::ProcessResponse InputSender::send_files(const Call& call) {
  const FieldParts& parts = *call.input.parts;
  if (!is_streamed(call.input) && !slides_.takes("")) {
    v1::ProcessRequest request = call.job.request();
    add_bytes(request, parts);
    const v1::Input& first = request.inputs(0);
    if (!slides_.takes(first.has_files() ? first.files().encoded(0) : first.encoded())) {
      const PackedRequest message = packed(std::move(request));
      if (std::optional<v1::ProcessResponse> response = try_process(message))
        return write(call, *std::move(response));
    }
  }
  v1::SlideJob job = call.job;
  JoinedFiles files(add_upload(job, parts));
  return slides_.send(call.input, job, files, call.start_ms, call.progress);
}

std::optional<v1::ProcessResponse> InputSender::try_cut(const Call& call) {
  std::optional<CutRequest> cut = cutter_.cut(call.job.request(), *call.input.parts);
  if (!cut) return std::nullopt;
  add_bytes(cut->request, *call.input.parts);
  const PackedRequest message = packed(std::move(cut->request));
  std::optional<v1::ProcessResponse> response = try_process(message);
  if (response) cut->restore(*response);
  return response;
}

std::optional<v1::ProcessResponse> InputSender::try_process(const PackedRequest& request) {
  try {
    return client_.process(request);
  } catch (const RpcError& error) {
    if (!slides_.takes_past(error.limit())) throw;
    return std::nullopt;
  }
}

v1::ProcessResponse InputSender::write(const Call& call, v1::ProcessResponse response) {
  std::deque<PartialFile> files;
  for (const ResultFile& result : result_files(response)) {
    PartialFile& file = folder_.start_file(call.input, result.ending, files);
    file.append(result.contents);
    file.close();
  }
  folder_.commit(call.input, files, response, nullptr, call.start_ms);
  return response;
}

}  // namespace cytomill::cli
