#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "server/backends.h"
#include "server/job.h"
#include "server/scheduler.h"

namespace cytomill {

enum class Rpc : std::uint8_t { kProcess, kProcessStream, kDescribe };

inline constexpr std::array kRpcNames = {"Process", "ProcessStream", "Describe"};

inline const char* rpc_name(Rpc rpc) {
  return kRpcNames.at(static_cast<std::size_t>(rpc));
}

// The series of docs/operations.md. No label's value comes from a client. Thread-safe.
class Metrics {
 public:
  // Serves /metrics until it is destroyed.
  class Endpoint {
   public:
    virtual ~Endpoint() = default;
    [[nodiscard]] virtual int port() const = 0;
  };

  explicit Metrics(const Backends& backends);
  ~Metrics();

  // Each request on a stream counts on its own.
  void count_request(Rpc rpc, int status_code, double seconds);
  void count_received(std::size_t bytes);
  void count_result(const JobResult& result);
  void count_batch(std::size_t images);

  // Gauges are read from `scheduler` at each scrape, so it must outlive the endpoint.
  std::unique_ptr<Endpoint> serve(const std::string& address, const Scheduler& scheduler);

 private:
  struct Series;
  class Exposition;

  std::unique_ptr<Series> series_;
};

}  // namespace cytomill
