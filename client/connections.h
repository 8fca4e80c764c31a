#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "client/retries.h"
#include "cytomill/client_options.h"

namespace cytomill::client {

// A client's channels to its server, and what every call on them carries. Thread-safe.
class Connections {
 public:
  Connections(const std::string& address, ClientOptions options);

  // The channels take turns, and one that has failed gives up its turn.
  const std::shared_ptr<grpc::Channel>& next();
  [[nodiscard]] std::size_t size() const { return channels_.size(); }

  void prepare(grpc::ClientContext& context, Clock::time_point deadline) const;

  [[nodiscard]] Clock::time_point deadline() const { return deadline_of(options_, Clock::now()); }
  Retries retries() { return {options_, outage_, Clock::now()}; }

 private:
  ClientOptions options_;
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
  std::atomic<std::size_t> turns_ = 0;
  Outage outage_;
};

// A channel connects only while some thread waits on it.
void wait_to_retry(grpc::Channel& channel, Clock::time_point time);

}  // namespace cytomill::client
