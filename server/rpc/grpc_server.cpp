#include "server/rpc/grpc_server.h"

#include <fmt/core.h>
#include <google/protobuf/message_lite.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdlib>

#include "server/rpc/completion_queue_loop.h"
#include "server/rpc/open_calls.h"
#include "server/rpc/tls_credentials.h"
#include "server/rpc/uploads.h"

namespace cytomill {
namespace {

void harden(grpc::ServerBuilder& builder, const Config& config) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(config.max_message_bytes));
  // Older gRPC tests that limit only once a message is whole and inflated. Uploads bounds the
  // first, with this quota behind it for what it cannot count. Images gain nothing from the second.
  constexpr std::uint64_t kLeastQuota = std::uint64_t{256} << 20;
  builder.SetResourceQuota(
      grpc::ResourceQuota("cytomill")
          .Resize(kLeastQuota + config.max_queue_bytes + 2 * config.max_message_bytes));
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  // Or a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // A client that freezes or vanishes would otherwise keep its calls, and their memory, for hours.
  const int patience_ms = 1000 * config.reply_seconds;
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, patience_ms / 2);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, patience_ms);
  // After 1.51, gRPC also ends an unanswered ping by this setting, which is otherwise a minute.
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms", patience_ms);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Clients may check on the server too.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
}

// In gRPC 1.51, running out of descriptors once stops the listener for good.
void allow_many_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// Their lines are not JSON, and every failure that they would report has a message of its own.
void silence_libraries() {
  setenv("GRPC_VERBOSITY", "NONE", 0);
#if GOOGLE_PROTOBUF_VERSION < 4022000
  google::protobuf::SetLogHandler(nullptr);
#endif
}

}  // namespace

struct GrpcServer::State {
  double reply_ms;
  std::string address{};
  OpenCalls calls{};
  std::shared_ptr<grpc::ServerCredentials> credentials{};
  std::unique_ptr<CompletionQueueLoop> service{};
  std::unique_ptr<grpc::Server> server{};
  Uploads uploads;  // Last, because its thread may hold a call.
};

GrpcServer::GrpcServer(const Config& config, const Authenticator& authenticator, Handler& handler,
                       Admission& admission)
    : state_(new State{.reply_ms = 1000.0 * config.reply_seconds, .uploads{config, admission}}) {
  silence_libraries();
  allow_many_connections();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  harden(builder, config);
  // The calls that are under way on an old connection get as long as they need.
  if (config.connection_seconds > 0)
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 1000 * config.connection_seconds);
  int port = 0;
  state_->credentials = credentials_for(authenticator);
  builder.AddListeningPort(config.listen, state_->credentials, &port);
  state_->service = std::make_unique<CompletionQueueLoop>(builder, authenticator, handler,
                                                          state_->calls, state_->uploads);
  state_->server = builder.BuildAndStart();
  if (!state_->server || port == 0) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("cannot listen on {}: it is in use, or the address is wrong (--listen)",
                            config.listen));
  }
  state_->uploads.watch(config.listen.starts_with("unix:") ? 0 : port);
  state_->service->accept_calls();
  state_->server->GetHealthCheckService()->SetServingStatus("cytomill.v1.ImageProcessor", true);
  state_->address = config.listen;
  if (!config.listen.starts_with("unix:")) {
    state_->address.replace(config.listen.rfind(':') + 1, std::string::npos, std::to_string(port));
  }
}

GrpcServer::~GrpcServer() {
  // For the last replies to leave. A health Watch never ends by itself, so there must be a limit.
  constexpr std::chrono::milliseconds kFlushTime(500);
  state_->server->Shutdown(std::chrono::system_clock::now() + kFlushTime);
  state_->service->join();
}

const std::string& GrpcServer::address() const {
  return state_->address;
}

void GrpcServer::drop_slow_readers() {
  state_->calls.cancel_unread_since(now_ms() - state_->reply_ms);
}

bool GrpcServer::drain(std::chrono::seconds patience) {
  // The port stays open, so that health checks get an answer.
  state_->server->GetHealthCheckService()->Shutdown();
  return state_->calls.drain(std::chrono::steady_clock::now() + patience);
}

}  // namespace cytomill
