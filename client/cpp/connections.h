#pragma once

// How calls are spread over servers and connections.

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/retries.h"
#include "cytomill/client_options.h"

namespace cytomill::client {

// A client's channels to its servers, and what every call on them carries. Thread-safe.
class Connections {
 public:
  Connections(const std::string& addresses, ClientOptions options);

  // Returns the next channel's turn. The channels take turns, and one that has failed gives up its
  // turn.
  std::size_t next_turn();
  // The channel of a turn. Turns that follow each other belong to different servers.
  [[nodiscard]] const std::shared_ptr<grpc::Channel>& at(std::size_t turn) const {
    return channels_[turn % size()];
  }
  [[nodiscard]] std::size_t size() const { return channels_.size(); }
  [[nodiscard]] std::size_t servers() const { return servers_; }

  void prepare(grpc::ClientContext& context, Clock::time_point deadline) const;

  [[nodiscard]] Clock::time_point deadline() const { return deadline_of(options_, Clock::now()); }
  Retries retries() { return {options_, outage_, Clock::now()}; }

 private:
  ClientOptions options_;
  std::size_t servers_ = 0;
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
  std::atomic<std::size_t> turns_ = 0;
  Outage outage_;
};

// Where one request's attempts go, and when. It pauses only once every server has been tried.
class Attempts {
 public:
  explicit Attempts(Connections& connections)
      : connections_(connections), retries_(connections.retries()) {}

  // Prepares the context of the next attempt, and gives its channel.
  const std::shared_ptr<grpc::Channel>& begin(grpc::ClientContext& context);
  // Takes that attempt's status, and gives the time of the next, if there is to be one.
  std::optional<Clock::time_point> end(const v1::Error& status);

 private:
  [[nodiscard]] bool has_another_way() const;

  Connections& connections_;
  Retries retries_;
  std::size_t turn_ = 0;
  std::size_t detours_ = 0;  // Attempts since the last pause.
};

// Waits until that time, or until the channel has reconnected, which it does only while some thread
// waits on it.
void wait_to_retry(grpc::Channel& channel, Clock::time_point time);

}  // namespace cytomill::client
