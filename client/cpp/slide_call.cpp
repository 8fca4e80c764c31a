#include "client/cpp/slide_call.h"

#include <algorithm>
#include <istream>
#include <stdexcept>
#include <utility>

#include "client/cpp/status.h"
#include "cytomill/v1/image_processor.grpc.pb.h"

namespace cytomill::client {
namespace {

using Stream = grpc::ClientReaderWriter<v1::SlideRequest, v1::SlideResponse>;

// A write fails once the server has ended the call, whose status then says why.
void upload(Stream& stream, const v1::SlideJob& job, std::istream& file,
            const SlideListener& listener) {
  constexpr std::uint64_t kChunkBytes = 1 << 20;
  v1::SlideRequest request;
  *request.mutable_job() = job;
  if (!stream.Write(request)) return;
  // A proxy may lose a refusal that comes while chunks are on their way.
  stream.WaitForInitialMetadata();
  file.seekg(0);
  for (std::uint64_t sent = 0; sent < job.file_bytes();) {
    std::string& chunk = *request.mutable_chunk();
    chunk.resize(std::min(kChunkBytes, job.file_bytes() - sent));
    if (!file.read(chunk.data(), std::ssize(chunk)))
      throw std::runtime_error("the file could not be read to its end");
    if (!stream.Write(request)) return;
    sent += chunk.size();
    if (listener.on_upload) listener.on_upload(sent, job.file_bytes());
  }
  stream.WritesDone();
}

grpc::Status attempt(Stream& stream, grpc::ClientContext& context, const v1::SlideJob& job,
                     std::istream& file, const SlideListener& listener,
                     v1::ProcessResponse& summary) {
  try {
    upload(stream, job, file, listener);
    for (v1::SlideResponse response; stream.Read(&response);) {
      if (response.has_summary()) {
        summary = std::move(*response.mutable_summary());
      } else {
        listener.on_reply(std::exchange(response, {}));
      }
    }
  } catch (...) {
    context.TryCancel();
    for (v1::SlideResponse unread; stream.Read(&unread);) unread.Clear();
    stream.Finish();
    throw;
  }
  return stream.Finish();
}

}  // namespace

v1::ProcessResponse process_slide(Connections& connections, v1::SlideJob job, std::istream& file,
                                  const SlideListener& listener, const std::stop_token& stop) {
  const std::streamoff size = file.seekg(0, std::ios::end).tellg();
  if (size < 0) throw std::runtime_error("the file cannot be read");
  job.set_file_bytes(size);
  for (Attempts attempts(connections);;) {
    grpc::ClientContext context;
    const auto& channel = attempts.begin(context);
    const auto stream = v1::ImageProcessor::NewStub(channel)->ProcessSlide(&context);
    const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
    v1::ProcessResponse summary;
    const grpc::Status ending = attempt(*stream, context, job, file, listener, summary);
    const v1::Error status = to_error(ending, context, stop.stop_requested());
    const auto time = attempts.end(status);
    if (status.code() == grpc::OK) return summary;
    if (!time) throw RpcError(status);
    wait_to_retry(*channel, *time);
  }
}

}  // namespace cytomill::client
