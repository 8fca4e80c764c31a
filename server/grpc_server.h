#pragma once

#include <memory>
#include <string>

#include "server/config.h"
#include "server/handler.h"

namespace cytomill {

// The gRPC side of the server, with the health and reflection services.
class GrpcServer {
 public:
  // Starts serving. Throws if it cannot listen.
  GrpcServer(const Config& config, Handler& handler);
  ~GrpcServer();

  // With the real port in place of 0.
  [[nodiscard]] const std::string& address() const;

  // Reports NOT_SERVING, turns new calls away, and stops when accepted requests have their replies.
  // Those left after --shutdown-seconds are cancelled, and then it returns false.
  bool shut_down();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace cytomill
