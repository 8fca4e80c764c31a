#pragma once

// How a Client connects, and how long it keeps trying.

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace cytomill {

// The first three are PEM text, not paths.
struct TlsOptions {
  std::string
      // The authorities that the server's certificate may come from. Empty for the system's.
      authorities{};
  // For mutual TLS: the client's chain, and its private key.
  std::string certificates{};
  std::string key{};
  std::string server_name{};  // The name in the server's certificate, if not that of the address.
};

struct ClientOptions {
  // How many connections to open to each server. Calls take turns on them, because a GPU server can
  // take more than one connection carries.
  int connections = 1;
  // The time limit for each call, with its retries. Zero for none. It does not apply to
  // open_stream().
  std::chrono::milliseconds timeout{0};
  // Whether a request is sent again, after ever longer pauses, while the server says it is busy.
  bool retry_while_busy = true;
  // How long requests wait for a server that cannot be reached, as during a restart.
  std::chrono::milliseconds reconnect_time{0};
  std::optional<TlsOptions> tls{};
  std::string token{};  // Without TLS, it crosses the network in the clear.
  // An HTTP proxy to connect through, as http://HOST:PORT. Variables such as http_proxy are
  // ignored.
  std::string proxy{};
  // Told the server's message each time that a request is to be sent again because it is busy, and
  // how long that request has waited. Any thread may call it, and it must not wait.
  std::function<void(const std::string& message, std::chrono::milliseconds waited)> on_busy{};
};

}  // namespace cytomill
