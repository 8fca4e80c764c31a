#pragma once

// The C++ client. Requests and replies are the messages of proto/cytomill/v1.
//
//   cytomill::Client client("gpu-node:50051");
//   cytomill::v1::ProcessRequest request;
//   request.add_inputs()->set_encoded(jpeg_bytes);
//   request.mutable_pipeline()->set_text("gray | gaussian size=5 | canny");
//   const std::string png = client.process(request).images(0).data();

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "cytomill/v1/image_processor.pb.h"

namespace cytomill {

// A call that failed. what() is the server's message, or else gRPC's.
class RpcError : public std::runtime_error {
 public:
  explicit RpcError(const v1::Error& error)
      : std::runtime_error(error.message()), code_(error.code()) {}

  // A grpc::StatusCode.
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

struct ClientOptions {
  // Calls take turns on these. A GPU server can take more than one connection carries.
  int connections = 1;
  // For each call, with its retries. Zero for no limit. It does not apply to streams.
  std::chrono::milliseconds timeout{0};
};

// Many requests on one call. One thread may send while another receives. Destroying it cancels
// whatever is unanswered.
class RequestStream {
 public:
  virtual ~RequestStream() = default;

  // Waits while the server is not reading, which it stops doing once 64 replies are owed. False if
  // the stream has ended; receive() then says why.
  virtual bool send(const v1::ProcessRequest& request) = 0;
  // Says that no more requests will come.
  virtual void close() = 0;
  // The next reply, in any order; check its `error`. Nothing once all have come after close().
  // Throws RpcError if the stream itself fails.
  virtual std::optional<v1::ProcessResponse> receive() = 0;
};

// Thread-safe.
class Client {
 public:
  // `address` is HOST:PORT or unix:PATH. Nothing connects until the first call.
  explicit Client(const std::string& address, const ClientOptions& options = {});
  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  ~Client();

  // Waits for the reply, and tries again for as long as the server says that it is busy. Throws
  // RpcError.
  v1::ProcessResponse process(const v1::ProcessRequest& request);

  // Sends once, and returns at once. `done` runs on a gRPC thread, so it must not wait or destroy
  // the client; on failure the reply has `error` set. The request and the client must live until
  // then.
  void process_async(const v1::ProcessRequest& request,
                     std::function<void(v1::ProcessResponse)> done);

  // The client must outlive the stream.
  std::unique_ptr<RequestStream> open_stream();

  // Throws RpcError.
  v1::DescribeResponse describe(const v1::DescribeRequest& request = {});

  // Asks the standard health service. Throws RpcError if the server cannot be reached.
  bool is_serving();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace cytomill
