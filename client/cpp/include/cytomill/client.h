#pragma once

// The C++ client. Requests and replies are the messages of proto/cytomill/v1.
//
//   cytomill::Client client("gpu-node:50051");
//   cytomill::v1::ProcessRequest request;
//   request.add_inputs()->set_encoded(jpeg_bytes);
//   request.mutable_pipeline()->set_text("gray | gaussian size=5 | canny");
//   const std::string png = client.process(request).images(0).data();

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>

#include "cytomill/client_options.h"
#include "cytomill/packed_request.h"
#include "cytomill/v1/image_processor.pb.h"

namespace cytomill {

// A call that failed. what() is the server's message, or else gRPC's.
class RpcError : public std::runtime_error {
 public:
  explicit RpcError(const v1::Error& error)
      : std::runtime_error(error.message()), error_(std::make_shared<v1::Error>(error)) {}

  // A grpc::StatusCode.
  [[nodiscard]] int code() const { return error_->code(); }
  // Finds the request in the server's log. Empty if it did not get there.
  [[nodiscard]] const std::string& request_id() const { return error_->request_id(); }

  // For a request that is too large: the server's flag for the limit, such as "max-pixels".
  [[nodiscard]] const std::string& limit() const { return error_->limit(); }

 private:
  std::shared_ptr<const v1::Error> error_;  // Shared, so that copying cannot throw.
};

// A streaming call that carries many requests. One thread may send while another receives.
// Destroying it cancels whatever is unanswered. It keeps no request, so sending one again is up to
// its user.
class RequestStream {
 public:
  virtual ~RequestStream() = default;

  // Waits while the server is not reading, as when the stream has its share of it. False if
  // the stream has ended; receive() then says why.
  virtual bool send(const v1::ProcessRequest& request) = 0;
  // Says that no more requests will come.
  virtual void close() = 0;
  // The next reply, in any order; check its `error`. Nothing once all have come after close().
  // Throws RpcError if the stream itself fails.
  virtual std::optional<v1::ProcessResponse> receive() = 0;
};

// What process_slide tells its caller as it goes. Both functions run on the thread that called it.
// If one throws, the call is cancelled.
struct SlideListener {
  // Gets every reply but the summary. If the slide is sent again, `info` comes again, and all that
  // came before it is void.
  std::function<void(v1::SlideResponse)> on_reply;
  std::function<void(std::uint64_t sent, std::uint64_t total)> on_upload{};
};

// Talks to one or more servers. Thread-safe.
class Client {
 public:
  // `addresses` is unix:PATH, or one or more HOST:PORT with commas between them. Calls take turns
  // on those, and on all the IP addresses of each HOST. Nothing connects until the first call.
  // Throws std::invalid_argument if there is no address, or the options cannot be used.
  explicit Client(const std::string& addresses, const ClientOptions& options = {});
  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  ~Client();

  // How many addresses it was given.
  [[nodiscard]] std::size_t servers() const;

  // Waits for the reply, and tries again as the options allow. Throws RpcError.
  v1::ProcessResponse process(const PackedRequest& request);

  // Like process(), but it returns at once. `done` runs on a gRPC thread, so it must not wait or
  // destroy the client; on failure the reply has `error` set. The client must live until then. A
  // request to stop cancels the call.
  void process_async(const PackedRequest& request, std::function<void(v1::ProcessResponse)> done,
                     std::stop_token stop = {});

  // Uploads `file`, which must be able to seek, and waits for the summary. It sets the job's
  // `file_bytes`, and tries again as the options allow. Throws RpcError.
  v1::ProcessResponse process_slide(v1::SlideJob job, std::istream& file,
                                    const SlideListener& listener,
                                    const std::stop_token& stop = {});

  // The client must outlive the stream.
  std::unique_ptr<RequestStream> open_stream();

  // Asks the first server that can be reached. Throws RpcError.
  v1::DescribeResponse describe(const v1::DescribeRequest& request = {});

  // Asks that server's standard health service, which needs no token.
  bool is_serving();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace cytomill
