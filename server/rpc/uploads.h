#pragma once

// Bounds the messages that are still arriving. gRPC holds a message whole before it hands it over,
// and does not tell its length until then. So what a connection holds is taken to be the
// bytes that it has received, less those of the messages that it has delivered.

#include <condition_variable>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "server/config.h"
#include "server/rpc/call_state.h"
#include "server/rpc/open_calls.h"
#include "server/rpc/sockets.h"
#include "server/scheduling/admission.h"

namespace cytomill {

// What one call is receiving. Only Uploads changes it once it has begun.
struct Upload {
  Rpc rpc;
  std::string peer{};  // From peer_key().
  std::weak_ptr<OpenCall> call{};
  double begun_ms = 0;  // When the wait for this message began.
  double lag_ms = 0;    // How far it has fallen behind the least rate.
  double counted_until_ms = 0;
  std::optional<Error> refusal{};
};

// Watches every upload from a thread of its own. Thread-safe.
class Uploads {
 public:
  // It counts what is arriving in `admission`.
  Uploads(const Config& config, Admission& admission) : config_(config), admission_(admission) {}

  // Starts watching the connections on that port. 0 is for a Unix socket.
  void watch(int port);

  // These mark the start and end of each wait for a message. If the wait is to end early,
  // OpenCall::cut_off() is called, and end() then gives the reason.
  void begin(Upload& upload);
  std::optional<Error> end(Upload& upload, std::uint64_t message_bytes);

  // Stops counting the bytes of a call whose client has a token, but whose message will not be
  // read.
  void discard(const Upload& upload);

 private:
  struct Connection {
    std::list<Upload*> uploads;
    std::uint64_t received_bytes = 0;  // At the last poll.
    // May be negative between a message's delivery and the next poll of the socket.
    std::int64_t held_bytes = 0;
    bool is_authenticated = false;  // A call on it has passed the check of its token.
    Admission::Ticket account;
  };
  using Refusals = std::vector<std::pair<std::shared_ptr<OpenCall>, Error>>;

  void keep_watching(const std::stop_token& stop, int port);
  Refusals poll(const std::map<std::string, Socket>& sockets);
  void count_bytes(Connection& connection, std::uint64_t received_bytes, Refusals& refusals);
  void keep_to_budget(Refusals& refusals);
  void note_progress(Upload& upload, std::uint64_t bytes, bool is_waiting) const;
  [[nodiscard]] double least_rate(const Upload& upload) const;
  static void refuse(Upload& upload, const Error& error, Refusals& refusals);
  static void refuse_all(Connection& connection, const Error& error, Refusals& refusals);

  const Config& config_;
  Admission& admission_;
  std::mutex mutex_;
  std::condition_variable_any never_notified_;
  std::map<std::string, Connection> connections_;
  std::jthread watcher_;
};

}  // namespace cytomill
