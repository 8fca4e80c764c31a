#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

namespace cytomill {

// Bounds the requests that are in the server at once, by count and by bytes. Thread-safe.
class Admission {
 private:
  struct Leave {
    std::uint64_t bytes;
    void operator()(Admission* admission) const;
  };

 public:
  // Holds a request's place until it is destroyed.
  using Ticket = std::unique_ptr<Admission, Leave>;

  Admission(std::size_t max_requests, std::uint64_t max_bytes)
      : max_requests_(max_requests), max_bytes_(max_bytes) {}

  // Never waits: it throws kOverloaded if there is no room now, and kInvalidArgument if there never
  // could be.
  Ticket admit(std::uint64_t bytes);

 private:
  std::size_t max_requests_;
  std::uint64_t max_bytes_;
  std::mutex mutex_;
  std::size_t requests_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace cytomill
