#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace cytomill {

// Names requests, and logs how each one ended. Thread-safe.
class RequestLog {
 public:
  struct Entry {
    std::string_view request_id;
    std::string_view client_id;  // The request's own `id`.
    std::string_view rpc;
    std::string_view peer;
    int status = 0;
    std::string_view error;
    double ms = 0;
  };

  RequestLog();

  // Makes an id that no other request has, in this run or another.
  std::string new_id();

  // A success is logged only at the debug level. At the others, a flood of failures is thinned out.
  void record(const Entry& entry);

 private:
  // Counts a line against this second's limit. Returns nothing if it is past that, or else how many
  // lines were left out before it.
  std::optional<std::uint64_t> rate_limit();

  std::uint32_t run_;
  std::atomic<std::uint64_t> requests_ = 0;
  std::mutex mutex_;
  std::int64_t second_ = 0;
  int lines_in_second_ = 0;
  std::uint64_t left_out_ = 0;
};

}  // namespace cytomill
