#include "server/rpc/sockets.h"

#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>
#include <utility>

namespace cytomill {
namespace {

// The host and the port of one end of a connection. Both are empty unless it is an IP socket.
std::pair<std::string, std::string> end_of(int descriptor, decltype(&getsockname) ask) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof(storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(descriptor, address, &length) != 0 || storage.ss_family == AF_UNIX ||
      getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  return {host.data(), port.data()};
}

// Without an IPv6 address's zone, and with an IPv4 address as itself even on an IPv6 socket.
std::string key_of(std::string_view host, std::string_view port) {
  constexpr std::string_view kMapped = "::ffff:";
  if (host.starts_with(kMapped)) host.remove_prefix(kMapped.size());
  return std::string(host.substr(0, host.find_first_of("%]"))).append(" ").append(port);
}

std::string peer_of(int descriptor) {
  const auto [host, port] = end_of(descriptor, getpeername);
  return host.empty() ? "" : key_of(host, port);
}

}  // namespace

std::map<std::string, Socket> sockets_on_port(int port) {
  std::map<std::string, Socket> sockets;
  std::error_code closed;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", closed), end; entry != end;
       entry.increment(closed)) {
    const int descriptor = std::stoi(entry->path().filename());
    tcp_info facts{};
    socklen_t length = sizeof(facts);
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &facts, &length) != 0 ||
        end_of(descriptor, getsockname).second != std::to_string(port)) {
      continue;
    }
    if (std::string peer = peer_of(descriptor); !peer.empty())
      sockets[std::move(peer)] = {descriptor, facts.tcpi_bytes_received};
  }
  return sockets;
}

// As in ipv4:127.0.0.1:40000, or ipv6:%5B::1%5D:40000 with its brackets escaped or not.
std::string peer_key(std::string_view grpc_peer) {
  if (!grpc_peer.starts_with("ipv")) return "";
  grpc_peer.remove_prefix(grpc_peer.find(':') + 1);
  for (const std::string_view bracket : {"[", "%5B"}) {
    if (grpc_peer.starts_with(bracket)) grpc_peer.remove_prefix(bracket.size());
  }
  const std::size_t colon = grpc_peer.rfind(':');
  return key_of(grpc_peer.substr(0, colon), grpc_peer.substr(colon + 1));
}

void disconnect(const std::string& peer, const Socket& socket) {
  if (peer_of(socket.descriptor) == peer) shutdown(socket.descriptor, SHUT_RDWR);
}

}  // namespace cytomill
