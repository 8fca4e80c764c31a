#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/api/handler.h"
#include "server/config.h"
#include "server/rpc/authenticator.h"

namespace cytomill {

// The gRPC side of the server, with the health and reflection services.
class GrpcServer {
 public:
  // Starts serving. Throws if it cannot listen.
  GrpcServer(const Config& config, const Authenticator& authenticator, Handler& handler,
             Admission& admission);
  // Cancels what is left, and waits for the stages that are running.
  ~GrpcServer();

  // The address that it listens on, with the real port in place of 0.
  [[nodiscard]] const std::string& address() const;

  // Cancels the calls whose clients have left a reply unread for --reply-seconds.
  void drop_slow_readers();

  // Reports NOT_SERVING, turns new calls away, and waits until accepted requests have their
  // replies. False if `patience` ran out first.
  bool drain(std::chrono::seconds patience);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace cytomill
