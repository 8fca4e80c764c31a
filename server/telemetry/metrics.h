#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "server/backends.h"
#include "server/config.h"
#include "server/rpc/call_state.h"
#include "server/scheduling/job.h"
#include "server/scheduling/scheduler.h"
#include "slide/store/spool.h"

namespace cytomill {

// The Prometheus metrics that docs/operations.md lists. No label's value comes from a client.
// Thread-safe.
class Metrics {
 public:
  // Serves /metrics until it is destroyed.
  class Endpoint {
   public:
    virtual ~Endpoint() = default;
    [[nodiscard]] virtual int port() const = 0;
  };

  Metrics(const Config& config, const Backends& backends);
  ~Metrics();

  // Each request on a stream counts on its own.
  void count_request(Rpc rpc, int status_code, double seconds);
  void count_received(std::size_t bytes);
  void count_sent(std::size_t bytes);
  void count_image(std::string_view backend, std::string_view decoder, const Shape& shape);
  // Changes the number of slides in progress.
  void count_slides(int change);
  void count_result(const JobResult& result);
  void count_batch(std::size_t images);

  // Gauges are read from `scheduler` and `spool` at each scrape, so those must outlive the
  // endpoint.
  std::unique_ptr<Endpoint> serve(const std::string& address, const Scheduler& scheduler,
                                  const slide::Spool& spool);

 private:
  struct Series;
  class Exposition;

  std::unique_ptr<Series> series_;
};

}  // namespace cytomill
