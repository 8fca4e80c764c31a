#include "server/rpc/uploads.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ranges>

#include "core/base/clock.h"
#include "server/telemetry/log.h"

namespace cytomill {
namespace {

// What a connection may hold before that is taken for part of a message, and not for HTTP/2's
// frames, the kernel's buffer, or a message that waits its turn to be read.
constexpr std::int64_t kSlackBytes = 8 << 20;
// Health and reflection need no token, and gRPC reads their messages whatever their length.
constexpr std::uint64_t kMostBytesWithNoToken = 64 << 20;
// In bytes a second. It is low, because a client's many connections may share a slow link.
constexpr double kLeastFieldRate = 4096;

bool is_unary(const Upload* upload) {
  return upload->rpc == Rpc::kProcess || upload->rpc == Rpc::kDescribe;
}

// A little more than a message of that size takes on the wire, with TLS and its headers.
std::int64_t wire_bytes(std::uint64_t message_bytes) {
  return static_cast<std::int64_t>(message_bytes + message_bytes / 128 + 1024);
}

Error busy_error() {
  return {ErrorCode::kOverloaded,
          "the server is busy: uploads fill its memory (--max-queue-bytes)"};
}

}  // namespace

void Uploads::watch(int port) {
  watcher_ = std::jthread([this, port](const std::stop_token& stop) { keep_watching(stop, port); });
}

void Uploads::begin(Upload& upload) {
  const std::scoped_lock lock(mutex_);
  Connection& connection = connections_[upload.peer];
  connection.is_authenticated = true;
  connection.uploads.push_back(&upload);
  upload.begun_ms = upload.counted_until_ms = now_ms();
}

std::optional<Error> Uploads::end(Upload& upload, std::uint64_t message_bytes) {
  const std::scoped_lock lock(mutex_);
  Connection& connection = connections_[upload.peer];
  if (const auto own = std::ranges::find(connection.uploads, &upload);
      own != connection.uploads.end()) {
    connection.uploads.erase(own);
  }
  note_progress(upload, message_bytes, upload.rpc != Rpc::kProcessStream);
  // A message that never came whole is taken to have had its share of what the connection held.
  connection.held_bytes -= message_bytes > 0 ? wire_bytes(message_bytes)
                                             : std::max<std::int64_t>(connection.held_bytes, 0) /
                                                   (std::ssize(connection.uploads) + 1);
  connection.account.shrink_to(
      connection.uploads.empty() ? 0 : std::max<std::int64_t>(connection.held_bytes, 0));
  return upload.refusal;
}

void Uploads::discard(const Upload& upload) {
  const std::scoped_lock lock(mutex_);
  Connection& connection = connections_[upload.peer];
  connection.is_authenticated = true;
  connection.held_bytes -= kSlackBytes;
}

// It looks often enough that loopback cannot carry a message far past its limit, unless there are
// so many connections that this would take over a twentieth of a core.
void Uploads::keep_watching(const std::stop_token& stop, int port) {
  constexpr double kLeastPauseMs = 25;
  constexpr double kPauseOverWork = 20;
  for (;;) {
    const double start_ms = thread_cpu_ms();
    for (const auto& [call, error] :
         poll(port > 0 ? sockets_on_port(port) : std::map<std::string, Socket>())) {
      call->cut_off(error);
    }
    const std::chrono::duration<double, std::milli> pause(
        std::max(kLeastPauseMs, kPauseOverWork * (thread_cpu_ms() - start_ms)));
    std::unique_lock lock(mutex_);
    if (never_notified_.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) return;
  }
}

Uploads::Refusals Uploads::poll(const std::map<std::string, Socket>& sockets) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(connections_, [&](const auto& entry) {
    return entry.second.uploads.empty() && !sockets.contains(entry.first);
  });
  for (const auto& [peer, socket] : sockets) {
    Connection& connection = connections_[peer];
    if (connection.is_authenticated || socket.received_bytes <= kMostBytesWithNoToken) continue;
    log(LogLevel::kWarning, "closed a connection that sent much data, and no call that was let in",
        {{"peer", peer}});
    disconnect(peer, socket);
    connection.is_authenticated = true;
  }
  Refusals refusals;
  for (auto& [peer, connection] : connections_) {
    const auto socket = sockets.find(peer);
    count_bytes(connection,
                socket != sockets.end() ? socket->second.received_bytes : connection.received_bytes,
                refusals);
  }
  keep_to_budget(refusals);
  return refusals;
}

void Uploads::count_bytes(Connection& connection, std::uint64_t received_bytes,
                          Refusals& refusals) {
  // The count starts again if a new connection has the address of an old one.
  const std::uint64_t fresh =
      received_bytes -
      (received_bytes >= connection.received_bytes ? connection.received_bytes : 0);
  connection.received_bytes = received_bytes;
  const auto grown =
      std::max<std::int64_t>(connection.held_bytes + static_cast<std::int64_t>(fresh), 0);
  const std::int64_t growth =
      std::max<std::int64_t>(grown - std::max<std::int64_t>(connection.held_bytes, 0), 0);
  connection.held_bytes = connection.uploads.empty() ? 0 : grown;

  // A stream may wait for its next request for as long as it likes, but not stop inside one.
  const bool is_inside_stream =
      connection.held_bytes > kSlackBytes && std::ranges::none_of(connection.uploads, is_unary);
  // Where bytes cannot be counted, a slow upload looks like one that has stalled.
  const double patience_ms =
      1000.0 * (received_bytes > 0 ? config_.upload_seconds
                                   : std::max(config_.upload_seconds, config_.reply_seconds));
  for (Upload* upload : connection.uploads) {
    note_progress(*upload, upload->rpc == Rpc::kProcessSlide ? growth : fresh,
                  upload->rpc != Rpc::kProcessStream || is_inside_stream);
    if (upload->lag_ms <= patience_ms) continue;
    refuse(*upload,
           {ErrorCode::kCancelled, fmt::format("the upload stalled, or fell {:.0f} s behind a rate "
                                               "of {:.0f} bytes a second (--upload-seconds)",
                                               patience_ms / 1000, least_rate(*upload))},
           refusals);
  }

  const std::int64_t uploads = std::ssize(connection.uploads);
  if (connection.held_bytes <= uploads * wire_bytes(config_.max_message_bytes) + kSlackBytes)
    return;
  // Whole messages that are buffered on a stream are read at once, so a wait shows one long
  // message.
  constexpr double kLeastWaitMs = 20;
  if (now_ms() - connection.uploads.front()->begun_ms < kLeastWaitMs) return;
  const Error too_large(
      ErrorCode::kOutOfMemory,
      fmt::format("the message is larger than the limit of {} bytes (--max-message-bytes)",
                  config_.max_message_bytes));
  refuse_all(connection, uploads == 1 ? too_large : busy_error(), refusals);
}

// Several uploads may hold half of the budget between them, so that they cannot keep work out. The
// connection that holds the most gives way.
void Uploads::keep_to_budget(Refusals& refusals) {
  std::vector<Connection*> holders;
  std::uint64_t total = 0;
  for (Connection& connection : std::views::values(connections_)) {
    connection.account.shrink_to(connection.held_bytes);
    total += connection.held_bytes;
    if (connection.held_bytes > 0) holders.push_back(&connection);
  }
  std::ranges::sort(holders, std::greater(), &Connection::held_bytes);
  for (Connection* connection : holders) {
    const std::uint64_t held = connection->held_bytes;
    const bool is_alone = connection->uploads.size() == 1 && total - held < kSlackBytes;
    try {
      if (!is_alone && total > config_.max_queue_bytes / 2) throw busy_error();
      if (connection->account.bytes() == 0)
        connection->account = admission_.open_account(std::hash<Connection*>()(connection));
      connection->account.grow_to(held);
    } catch (const Error& error) {
      // A small message is nearly here, and admission will judge it then.
      if (held <= kSlackBytes && total <= config_.max_queue_bytes / 2) continue;
      total -= held;
      refuse_all(*connection, is_alone ? error : busy_error(), refusals);
    }
  }
}

void Uploads::note_progress(Upload& upload, std::uint64_t bytes, bool is_waiting) const {
  const double now = now_ms();
  const double waited_ms = now - std::exchange(upload.counted_until_ms, now);
  upload.lag_ms = is_waiting ? std::max(upload.lag_ms + waited_ms -
                                            1000 * static_cast<double>(bytes) / least_rate(upload),
                                        0.0)
                             : 0;
}

double Uploads::least_rate(const Upload& upload) const {
  const auto of_slides = static_cast<double>(config_.min_upload_rate);
  return upload.rpc == Rpc::kProcessSlide ? of_slides : std::min(kLeastFieldRate, of_slides);
}

void Uploads::refuse(Upload& upload, const Error& error, Refusals& refusals) {
  if (upload.refusal) return;
  upload.refusal = error;
  if (std::shared_ptr<OpenCall> call = upload.call.lock())
    refusals.emplace_back(std::move(call), error);
}

// Which of a connection's calls holds its bytes is not known.
void Uploads::refuse_all(Connection& connection, const Error& error, Refusals& refusals) {
  for (Upload* upload : connection.uploads) refuse(*upload, error, refusals);
  connection.held_bytes = 0;
  connection.account.shrink_to(0);
}

}  // namespace cytomill
