#include "cytomill/client.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/alarm.h>
#include <grpcpp/generic/generic_stub.h>

#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "client/connections.h"
#include "client/slide_call.h"
#include "client/status.h"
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

// Owns itself until it has reported.
class AsyncRequest {
 public:
  AsyncRequest(Connections& connections, PackedRequest request,
               std::function<void(v1::ProcessResponse)> done, std::stop_token stop)
      : connections_(connections),
        request_(std::move(request)),
        done_(std::move(done)),
        stop_(std::move(stop)),
        retries_(connections.retries()) {}

  void send() {
    // Held until the stub is gone. Once `done` runs, the client may be destroyed, and gRPC aborts
    // if its own thread is then the last to let go of a channel.
    const std::scoped_lock lock(sending_);
    Attempt& attempt = attempt_.emplace(stop_);
    connections_.prepare(attempt.context, retries_.deadline());
    const grpc::ByteBuffer message = to_buffer(request_);
    PackedStub(connections_.next())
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
    if (const auto time = retries_.next_attempt(error, Clock::now())) {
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

  Connections& connections_;
  PackedRequest request_;
  std::function<void(v1::ProcessResponse)> done_;
  std::stop_token stop_;
  client::Retries retries_;
  std::mutex sending_;
  std::optional<Attempt> attempt_;
  std::optional<grpc::Alarm> pause_;
};

class GrpcRequestStream final : public RequestStream {
 public:
  explicit GrpcRequestStream(Connections& connections) {
    connections.prepare(context_, Clock::time_point::max());
    stream_ = v1::ImageProcessor::NewStub(connections.next())->ProcessStream(&context_);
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

Client::Client(const std::string& address, const ClientOptions& options)
    : state_(std::make_unique<State>(address, options)) {}

Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

v1::ProcessResponse Client::process(const PackedRequest& request) {
  client::Retries retries = state_->retries();
  for (std::size_t untried = state_->size() - 1;;) {
    const auto& channel = state_->next();
    grpc::ClientContext context;
    state_->prepare(context, retries.deadline());
    v1::ProcessResponse response;
    const v1::Error status = to_error(call_and_wait(channel, context, request, response), context);
    // gRPC 1.51 now and then takes a connection that is under way for one that failed. It then
    // fails that channel's calls for a second, while the others work.
    if (status.code() == grpc::UNAVAILABLE && untried > 0 &&
        channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
      --untried;
      continue;
    }
    const auto time = retries.next_attempt(status, Clock::now());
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
  grpc::ClientContext context;
  state_->prepare(context, state_->deadline());
  v1::DescribeResponse response;
  check(v1::ImageProcessor::NewStub(state_->next())->Describe(&context, request, &response),
        context);
  return response;
}

bool Client::is_serving() {
  // These two have the wire form of the health messages, which a program that links this library
  // may define itself.
  using Request = google::protobuf::Empty;
  using Response = google::protobuf::Int32Value;
  constexpr int kServing = 1;
  grpc::ClientContext context;
  state_->prepare(context, state_->deadline());
  const Request request;
  Response response;
  const auto status = std::make_shared<std::promise<grpc::Status>>();
  grpc::TemplatedGenericStub<Request, Response>(state_->next())
      .UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                 [status](const grpc::Status& result) { status->set_value(result); });
  check(status->get_future().get(), context);
  return response.value() == kServing;
}

}  // namespace cytomill
