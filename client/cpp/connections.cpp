#include "client/cpp/connections.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

#include "cytomill/addresses.h"

namespace cytomill::client {
namespace {

std::shared_ptr<grpc::Channel> connect(const std::string& address, const ClientOptions& options) {
  const std::optional<TlsOptions>& tls = options.tls;
  constexpr int kLongestReconnectPauseMs = 2000;
  constexpr int kKeepaliveMs = 60'000;
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Channels to one address would otherwise share a single connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Over all of a name's addresses. gRPC looks the name up again whenever a connection ends.
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, kLongestReconnectPauseMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestReconnectPauseMs);
  // A server that loses power closes no connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
  arguments.SetInt("grpc.http2.ping_timeout_ms", kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC would otherwise send images through a proxy that is meant for the web, even to loopback.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, options.proxy.empty() ? 0 : 1);
  if (!options.proxy.empty()) arguments.SetString(GRPC_ARG_HTTP_PROXY, options.proxy);
  if (!tls)
    return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  if (!tls->server_name.empty()) arguments.SetSslTargetNameOverride(tls->server_name);
  return grpc::CreateCustomChannel(
      address, grpc::SslCredentials({tls->authorities, tls->key, tls->certificates}), arguments);
}

bool has_failed(grpc::Channel& channel) {
  return channel.GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE;
}

// gRPC would end the process for these mistakes, or ignore the proxy.
void check(const ClientOptions& options) {
  if (!std::ranges::all_of(options.token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw std::invalid_argument("a token is ASCII, with no spaces or line ends");
  }
  if (!options.proxy.empty() && !options.proxy.starts_with("http://")) {
    throw std::invalid_argument("a proxy is given as http://HOST:PORT");
  }
  if (options.tls && options.tls->key.empty() != options.tls->certificates.empty()) {
    throw std::invalid_argument("a client's certificate and its key must be given together");
  }
}

}  // namespace

Connections::Connections(const std::string& addresses, ClientOptions options)
    : options_(std::move(options)) {
  check(options_);
  const std::vector<std::string> list = split_addresses(addresses);
  servers_ = list.size();
  channels_.resize(servers_ * std::max(1, options_.connections));
  for (std::size_t i = 0; i < size(); ++i) channels_[i] = connect(list[i % servers_], options_);
}

std::size_t Connections::next_turn() {
  std::size_t turn = turns_++;
  for (std::size_t skipped = 0; skipped < size() && has_failed(*at(turn)); ++skipped)
    turn = turns_++;
  return turn;
}

void Connections::prepare(grpc::ClientContext& context, Clock::time_point deadline) const {
  context.set_deadline(deadline);
  if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
}

const std::shared_ptr<grpc::Channel>& Attempts::begin(grpc::ClientContext& context) {
  turn_ = detours_ == 0 ? connections_.next_turn() : turn_ + 1;
  connections_.prepare(context, retries_.deadline());
  return connections_.at(turn_);
}

std::optional<Clock::time_point> Attempts::end(const v1::Error& status) {
  if (status.code() == grpc::UNAVAILABLE && has_another_way()) {
    ++detours_;
    return Clock::now();
  }
  detours_ = 0;
  return retries_.next_attempt(status, Clock::now());
}

bool Attempts::has_another_way() const {
  // gRPC 1.51 now and then takes a connection that is under way for one that failed. It then fails
  // that channel's calls for a second, while the same server's other channels work.
  return detours_ + 1 <
         (has_failed(*connections_.at(turn_)) ? connections_.size() : connections_.servers());
}

void wait_to_retry(grpc::Channel& channel, Clock::time_point time) {
  channel.WaitForConnected(time);
  std::this_thread::sleep_until(time);
}

}  // namespace cytomill::client
