#include "client/connections.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

namespace cytomill::client {
namespace {

std::shared_ptr<grpc::Channel> connect(const std::string& address,
                                       const std::optional<TlsOptions>& tls) {
  constexpr int kLongestReconnectPauseMs = 2000;
  constexpr int kKeepaliveMs = 60'000;
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Channels to one address would otherwise share a single connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestReconnectPauseMs);
  // A server that loses power closes no connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (!tls)
    return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  if (!tls->server_name.empty()) arguments.SetSslTargetNameOverride(tls->server_name);
  return grpc::CreateCustomChannel(
      address, grpc::SslCredentials({tls->authorities, tls->key, tls->certificates}), arguments);
}

// gRPC would end the process for either mistake.
void check(const ClientOptions& options) {
  if (!std::ranges::all_of(options.token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw std::invalid_argument("a token is ASCII, with no spaces or line ends");
  }
  if (options.tls && options.tls->key.empty() != options.tls->certificates.empty()) {
    throw std::invalid_argument("a client's certificate and its key must be given together");
  }
}

}  // namespace

Connections::Connections(const std::string& address, ClientOptions options)
    : options_(std::move(options)), channels_(std::max(1, options_.connections)) {
  check(options_);
  for (auto& channel : channels_) channel = connect(address, options_.tls);
}

const std::shared_ptr<grpc::Channel>& Connections::next() {
  const std::size_t turn = turns_++;
  for (std::size_t i = 0; i < size(); ++i) {
    const auto& channel = channels_[(turn + i) % size()];
    if (channel->GetState(false) != GRPC_CHANNEL_TRANSIENT_FAILURE) return channel;
  }
  return channels_[turn % size()];
}

void Connections::prepare(grpc::ClientContext& context, Clock::time_point deadline) const {
  context.set_deadline(deadline);
  if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
}

void wait_to_retry(grpc::Channel& channel, Clock::time_point time) {
  channel.WaitForConnected(time);
  std::this_thread::sleep_until(time);
}

}  // namespace cytomill::client
