#pragma once

// gRPC does not say how much of a message has arrived, but the kernel counts each connection's
// bytes.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace cytomill {

struct Socket {
  int descriptor;
  std::uint64_t received_bytes;  // Since it was opened. 0 where the kernel does not count them.
};

// This process's TCP connections on a local port, by their peers.
std::map<std::string, Socket> sockets_on_port(int port);

// The key that such a map has for the peer that gRPC names.
std::string peer_key(std::string_view grpc_peer);

// Ends the connection, unless its descriptor has since been given to another.
void disconnect(const std::string& peer, const Socket& socket);

}  // namespace cytomill
