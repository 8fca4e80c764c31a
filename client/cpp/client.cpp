#include "cytomill/client.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/alarm.h>
#include <grpcpp/generic/generic_stub.h>

#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "client/cpp/connections.h"
#include "client/cpp/slide_call.h"
#include "client/cpp/status.h"
#include "cytomill/v1/image_processor.grpc.pb.h"

namespace cytomill {
namespace {

using client::Clock;
using client::Connections;
using client::to_error;
using PackedStub = grpc::TemplatedGenericStub<grpc::ByteBuffer, v1::ProcessResponse>;

constexpr const char* kProcess = "/cytomill.v1.ImageProcessor/Process";

// gRPC may hold a slice after its call has ended, so each slice shares its bytes' owner.
grpc::ByteBuffer to_buffer(const PackedRequest& request) {
  using Owner = std::shared_ptr<const void>;
  std::vector<grpc::Slice> slices;
  for (const auto& [bytes, owner] : request.pieces()) {
    if (bytes.empty()) continue;
    slices.emplace_back(
        const_cast<char*>(bytes.data()), bytes.size(),
        [](void* held) { delete static_cast<Owner*>(held); }, new Owner(owner));
  }
  return {slices.data(), slices.size()};
}

grpc::Status call_and_wait(const std::shared_ptr<grpc::Channel>& channel,
                           grpc::ClientContext& context, const PackedRequest& request,
                           v1::ProcessResponse& response) {
  grpc::CompletionQueue queue;
  grpc::Status status;
  const auto call =
      PackedStub(channel).PrepareUnaryCall(&context, kProcess, to_buffer(request), &queue);
  call->StartCall();
  call->Finish(&response, &status, nullptr);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  return status;
}

void check(const grpc::Status& status, const grpc::ClientContext& context) {
  if (!status.ok()) throw RpcError(to_error(status, context));
}

// Gives the answer of the first server that can be reached.
template <class Ask>
auto ask_any(Connections& connections, const Ask& ask) {
  const Clock::time_point deadline = connections.deadline();
  const std::size_t first = connections.next_turn();
  for (std::size_t asked = 0;;) {
    grpc::ClientContext context;
    connections.prepare(context, deadline);
    try {
      return ask(connections.at(first + asked), context);
    } catch (const RpcError& error) {
      if (error.code() != grpc::UNAVAILABLE || ++asked == connections.servers()) throw;
    }
  }
}

// Owns itself until it has reported.
class AsyncRequest {
 public:
  AsyncRequest(Connections& connections, PackedRequest request,
               std::function<void(v1::ProcessResponse)> done, std::stop_token stop)
      : attempts_(connections),
        request_(std::move(request)),
        done_(std::move(done)),
        stop_(std::move(stop)) {}

  void send() {
    // Held until the stub is gone. Once `done` runs, the client may be destroyed, and gRPC aborts
    // if its own thread is then the last to let go of a channel.
    const std::scoped_lock lock(sending_);
    Attempt& attempt = attempt_.emplace(stop_);
    const grpc::ByteBuffer message = to_buffer(request_);
    PackedStub(attempts_.begin(attempt.context))
        .UnaryCall(&attempt.context, kProcess, {}, &message, &attempt.response,
                   [this, &attempt](const grpc::Status& status) { conclude(attempt, status); });
  }

 private:
  struct Attempt {
    explicit Attempt(const std::stop_token& stop) : cancel(stop, [this] { context.TryCancel(); }) {}

    grpc::ClientContext context;
    v1::ProcessResponse response;
    std::stop_callback<std::function<void()>> cancel;
  };

  void conclude(Attempt& attempt, const grpc::Status& status) {
    std::unique_lock lock(sending_);
    v1::Error error = to_error(status, attempt.context, stop_.stop_requested());
    if (const auto time = attempts_.end(error)) {
      pause_.emplace().Set(*time, [this](bool) { send(); });
      return;
    }
    lock.unlock();
    v1::ProcessResponse response = std::move(attempt.response);
    if (!status.ok()) {
      response.set_id(request_.id());
      *response.mutable_error() = std::move(error);
    }
    const auto done = std::move(done_);
    delete this;
    done(std::move(response));
  }

  client::Attempts attempts_;
  PackedRequest request_;
  std::function<void(v1::ProcessResponse)> done_;
  std::stop_token stop_;
  std::mutex sending_;
  std::optional<Attempt> attempt_;
  std::optional<grpc::Alarm> pause_;
};

class GrpcRequestStream final : public RequestStream {
 public:
  explicit GrpcRequestStream(Connections& connections) {
    connections.prepare(context_, Clock::time_point::max());
    stream_ = v1::ImageProcessor::NewStub(connections.at(connections.next_turn()))
                  ->ProcessStream(&context_);
  }

  ~GrpcRequestStream() override {
    if (status_) return;
    context_.TryCancel();
    stream_->Finish();
  }

  bool send(const v1::ProcessRequest& request) override { return stream_->Write(request); }
  void close() override { stream_->WritesDone(); }

  std::optional<v1::ProcessResponse> receive() override {
    if (!status_) {
      v1::ProcessResponse response;
      if (stream_->Read(&response)) return response;
      status_ = stream_->Finish();
    }
    check(*status_, context_);
    return std::nullopt;
  }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ProcessRequest, v1::ProcessResponse>> stream_;
  std::optional<grpc::Status> status_;
};

}  // namespace

struct Client::State : Connections {
  using Connections::Connections;
};

Client::Client(const std::string& addresses, const ClientOptions& options)
    : state_(std::make_unique<State>(addresses, options)) {}

Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

std::size_t Client::servers() const {
  return state_->servers();
}

v1::ProcessResponse Client::process(const PackedRequest& request) {
  for (client::Attempts attempts(*state_);;) {
    grpc::ClientContext context;
    const auto& channel = attempts.begin(context);
    v1::ProcessResponse response;
    const v1::Error status = to_error(call_and_wait(channel, context, request, response), context);
    const auto time = attempts.end(status);
    if (status.code() == grpc::OK) return response;
    if (!time) throw RpcError(status);
    client::wait_to_retry(*channel, *time);
  }
}

void Client::process_async(const PackedRequest& request,
                           std::function<void(v1::ProcessResponse)> done, std::stop_token stop) {
  (new AsyncRequest(*state_, request, std::move(done), std::move(stop)))->send();
}

v1::ProcessResponse Client::process_slide(v1::SlideJob job, std::istream& file,
                                          const SlideListener& listener,
                                          const std::stop_token& stop) {
  return client::process_slide(*state_, std::move(job), file, listener, stop);
}

std::unique_ptr<RequestStream> Client::open_stream() {
  return std::make_unique<GrpcRequestStream>(*state_);
}

v1::DescribeResponse Client::describe(const v1::DescribeRequest& request) {
  return ask_any(*state_, [&](const auto& channel, grpc::ClientContext& context) {
    v1::DescribeResponse response;
    check(v1::ImageProcessor::NewStub(channel)->Describe(&context, request, &response), context);
    return response;
  });
}

bool Client::is_serving() {
  // These two have the wire form of the health messages, which a program that links this library
  // may define itself.
  using Request = google::protobuf::Empty;
  using Response = google::protobuf::Int32Value;
  constexpr int kServing = 1;
  return ask_any(*state_, [](const auto& channel, grpc::ClientContext& context) {
    const Request request;
    Response response;
    const auto status = std::make_shared<std::promise<grpc::Status>>();
    grpc::TemplatedGenericStub<Request, Response>(channel).UnaryCall(
        &context, "/grpc.health.v1.Health/Check", {}, &request, &response,
        [status](const grpc::Status& result) { status->set_value(result); });
    check(status->get_future().get(), context);
    return response.value() == kServing;
  });
}

}  // namespace cytomill
