#include "server/grpc_server.h"

#include <fmt/core.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>

#include "server/open_calls.h"
#include "server/service.h"

namespace cytomill {
namespace {

void harden(grpc::ServerBuilder& builder, const Config& config) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(config.max_message_bytes));
  // gRPC tests that limit only once a message is whole and inflated. The quota bounds the first,
  // and images gain nothing from the second.
  constexpr std::uint64_t kLeastQuota = std::uint64_t{256} << 20;
  builder.SetResourceQuota(
      grpc::ResourceQuota("cytomill")
          .Resize(kLeastQuota + config.max_queue_bytes + 2 * config.max_message_bytes));
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  // Or a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
}

}  // namespace

struct GrpcServer::State {
  std::chrono::seconds grace;
  std::string address;
  OpenCalls calls;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<grpc::Server> server;
};

GrpcServer::GrpcServer(const Config& config, Handler& handler) : state_(std::make_unique<State>()) {
  state_->grace = std::chrono::seconds(config.shutdown_seconds);
  state_->service = make_service(handler, state_->calls);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  harden(builder, config);
  int port = 0;
  builder.AddListeningPort(config.listen, grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(state_->service.get());
  state_->server = builder.BuildAndStart();
  if (!state_->server || port == 0) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("cannot listen on {}: it is in use, or the address is wrong (--listen)",
                            config.listen));
  }
  state_->server->GetHealthCheckService()->SetServingStatus("cytomill.v1.ImageProcessor", true);
  state_->address = config.listen;
  if (!config.listen.starts_with("unix:")) {
    state_->address.replace(config.listen.rfind(':') + 1, std::string::npos, std::to_string(port));
  }
}

GrpcServer::~GrpcServer() = default;

const std::string& GrpcServer::address() const {
  return state_->address;
}

bool GrpcServer::shut_down() {
  // For the last replies to leave. A health Watch never ends by itself, so there must be a limit.
  constexpr std::chrono::milliseconds kFlushTime(500);
  // The port stays open while draining, so that health checks get an answer.
  state_->server->GetHealthCheckService()->Shutdown();
  const bool drained = state_->calls.drain(std::chrono::steady_clock::now() + state_->grace);
  state_->server->Shutdown(std::chrono::system_clock::now() + kFlushTime);
  return drained;
}

}  // namespace cytomill
