#include "cytomill/client.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/wrappers.pb.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <future>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "cytomill/v1/image_processor.grpc.pb.h"

namespace cytomill {
namespace {

using Clock = std::chrono::system_clock;
using Stub = v1::ImageProcessor::Stub;

v1::Error to_error(const grpc::Status& status, const grpc::ClientContext& context) {
  v1::Error error;
  error.set_code(status.error_code());
  error.set_message(status.error_message());
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto hint = trailers.find("grpc-retry-pushback-ms"); hint != trailers.end()) {
    int ms = 0;
    std::from_chars(hint->second.begin(), hint->second.end(), ms);
    error.set_retry_after_ms(ms);
  }
  return error;
}

void check(const grpc::Status& status, const grpc::ClientContext& context) {
  if (!status.ok()) throw RpcError(to_error(status, context));
}

// The server's hint, stretched at random so that clients do not all come back together.
std::chrono::milliseconds pause_before_retry(int hint_ms) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::chrono::milliseconds(std::int64_t{hint_ms} +
                                   std::uniform_int_distribution(0, hint_ms)(random));
}

std::shared_ptr<grpc::Channel> connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Channels to one address would otherwise share a single connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

class GrpcRequestStream final : public RequestStream {
 public:
  explicit GrpcRequestStream(Stub& stub) : stream_(stub.ProcessStream(&context_)) {}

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

struct Client::State {
  std::size_t next_connection() { return calls++ % stubs.size(); }
  Stub& next_stub() { return *stubs[next_connection()]; }

  [[nodiscard]] Clock::time_point deadline() const {
    return timeout.count() > 0 ? Clock::now() + timeout : Clock::time_point::max();
  }

  std::chrono::milliseconds timeout{};
  std::vector<std::shared_ptr<grpc::Channel>> channels;
  std::vector<std::unique_ptr<Stub>> stubs;
  std::atomic<std::size_t> calls = 0;
};

Client::Client(const std::string& address, const ClientOptions& options)
    : state_(std::make_unique<State>()) {
  state_->timeout = options.timeout;
  for (int i = 0; i < std::max(1, options.connections); ++i) {
    state_->stubs.push_back(
        v1::ImageProcessor::NewStub(state_->channels.emplace_back(connect(address))));
  }
}

Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

v1::ProcessResponse Client::process(const v1::ProcessRequest& request) {
  const Clock::time_point deadline = state_->deadline();
  std::size_t connection = state_->next_connection();
  for (std::size_t untried = state_->stubs.size() - 1;;) {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    v1::ProcessResponse response;
    const grpc::Status status = state_->stubs[connection]->Process(&context, request, &response);
    if (status.ok()) return response;
    // gRPC 1.51 now and then takes a connection that is under way for one that failed. It then
    // fails that channel's calls for a second, while the others work.
    if (status.error_code() == grpc::UNAVAILABLE && untried > 0 &&
        state_->channels[connection]->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE) {
      --untried;
      connection = (connection + 1) % state_->stubs.size();
      continue;
    }
    const v1::Error error = to_error(status, context);
    if (error.retry_after_ms() <= 0) throw RpcError(error);
    const auto pause = pause_before_retry(error.retry_after_ms());
    if (Clock::now() + pause >= deadline) throw RpcError(error);
    std::this_thread::sleep_for(pause);
  }
}

void Client::process_async(const v1::ProcessRequest& request,
                           std::function<void(v1::ProcessResponse)> done) {
  struct Call {
    grpc::ClientContext context;
    v1::ProcessResponse response;
  };
  auto owned = std::make_shared<Call>();
  Call& call = *owned;
  call.context.set_deadline(state_->deadline());
  auto finish = [owned = std::move(owned), id = request.id(),
                 done = std::move(done)](const grpc::Status& status) mutable {
    v1::ProcessResponse response = std::move(owned->response);
    if (!status.ok()) {
      response.set_id(id);
      *response.mutable_error() = to_error(status, owned->context);
    }
    // The context holds the channel, and gRPC aborts if its own thread lets go of that last. Once
    // `done` runs, the client may be destroyed at any time.
    owned.reset();
    done(std::move(response));
  };
  state_->next_stub().async()->Process(&call.context, &request, &call.response, std::move(finish));
}

std::unique_ptr<RequestStream> Client::open_stream() {
  return std::make_unique<GrpcRequestStream>(state_->next_stub());
}

v1::DescribeResponse Client::describe(const v1::DescribeRequest& request) {
  grpc::ClientContext context;
  context.set_deadline(state_->deadline());
  v1::DescribeResponse response;
  check(state_->next_stub().Describe(&context, request, &response), context);
  return response;
}

bool Client::is_serving() {
  // These two have the wire form of the health messages, which a program that links this library
  // may define itself.
  using Request = google::protobuf::Empty;
  using Response = google::protobuf::Int32Value;
  constexpr int kServing = 1;
  grpc::ClientContext context;
  context.set_deadline(state_->deadline());
  const Request request;
  Response response;
  const auto status = std::make_shared<std::promise<grpc::Status>>();
  grpc::TemplatedGenericStub<Request, Response>(state_->channels.front())
      .UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                 [status](const grpc::Status& result) { status->set_value(result); });
  check(status->get_future().get(), context);
  return response.value() == kServing;
}

}  // namespace cytomill
