#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "server/scheduling/admission.h"

namespace cytomill {

// Counts the requests on one device, and refuses one that would not be finished by its deadline.
// Without that, a queue that is longer than the clients' patience spends all of its time on
// requests that expire halfway. Times are on the clock of now_ms(). Thread-safe.
class DeadlineShedder {
 public:
  explicit DeadlineShedder(std::size_t lanes) : lanes_(lanes) {}

  // Counts a request in, or throws kOverloaded if it would miss its deadline.
  void enter(ClientId client, double now_ms, double deadline_ms);
  void leave(ClientId client, double now_ms, bool succeeded);

  [[nodiscard]] std::size_t size() const;

 private:
  // The recent rate of results while every lane was busy. Older ones fade out.
  struct Pace {
    double results = 0;
    double ms = 0;
    std::optional<double> last_result_ms;
  };

  std::size_t lanes_;
  mutable std::mutex mutex_;
  std::size_t size_ = 0;
  std::unordered_map<ClientId, std::size_t> by_client_;
  Pace pace_;
};

}  // namespace cytomill
