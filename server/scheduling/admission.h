#pragma once

// Admission, which accepts or refuses each request before any work is done on it.

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace cytomill {

// Identifies what gets a fair share of the server: a connection, or one streaming call on it.
using ClientId = std::uint64_t;

// Bounds the requests that are in the server at once, by count and by bytes. Thread-safe.
class Admission {
 private:
  struct Amount {
    std::size_t requests = 0;
    std::uint64_t bytes = 0;
    std::uint64_t unsent_bytes = 0;  // The part that is in finished replies.
  };

 public:
  // Holds a request's place until it is destroyed.
  class Ticket {
   public:
    Ticket() = default;
    Ticket(Ticket&& other) noexcept { swap(other); }
    Ticket& operator=(Ticket other) noexcept {
      swap(other);
      return *this;
    }
    ~Ticket() { hold_reply(0); }

    [[nodiscard]] std::uint64_t bytes() const { return held_.bytes; }
    // Throws as admit() does.
    void grow_to(std::uint64_t bytes);
    void shrink_to(std::uint64_t bytes);
    // Gives up the place in the queue, and keeps the bytes of a reply that is yet to be sent. The
    // reply is already in memory, so it is counted even above the limit.
    void hold_reply(std::uint64_t bytes) noexcept;

   private:
    friend class Admission;

    void swap(Ticket& other) noexcept;

    Admission* admission_ = nullptr;
    ClientId client_ = 0;
    Amount held_;
  };

  Admission(std::size_t max_requests, std::uint64_t max_bytes) : most_{max_requests, max_bytes} {}

  // Gives a request its place. It never waits: it throws kOverloaded if there is no room now, and
  // kInvalidArgument if there never could be.
  Ticket admit(ClientId client, std::uint64_t bytes);

  // Throws kOverloaded if a request from that client is not worth receiving: the queue is full, or
  // the client's last request was refused a moment ago and there would still be no room for it.
  void check_room_for_request(ClientId client);

  // Waits until something is released and there is then room for that many more requests and bytes,
  // or until the time is up. Another client may still take the room first.
  void wait_for_room(std::size_t requests, std::uint64_t bytes, std::chrono::milliseconds most);

  // Opens an empty ticket for memory that belongs to no one request, and so takes no place in the
  // queue.
  Ticket open_account(ClientId client);

  // Whether the client holds nothing, or less than is free. A client that stops when this turns
  // false holds about half of the room that the others left.
  [[nodiscard]] bool is_within_share(ClientId client) const;

  [[nodiscard]] std::uint64_t held_bytes() const;
  // How far a new request may fill a server that is not empty. Requests grow once their objects are
  // counted. If new ones left no room for that, a full server would refuse requests that it had
  // nearly finished.
  [[nodiscard]] std::uint64_t bytes_for_new_requests() const {
    return most_.bytes - most_.bytes / 8;
  }

 private:
  // These two need the mutex held.
  void check_room(const Ticket& ticket, Amount wanted) const;
  void change(Ticket& ticket, Amount wanted);

  Amount most_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  Amount total_;
  std::unordered_map<ClientId, Amount> by_client_;  // Only those that hold something.
  // The bytes that each client was last refused, since `refusals_since_ms_`.
  std::unordered_map<ClientId, std::uint64_t> refused_bytes_;
  double refusals_since_ms_ = 0;
};

}  // namespace cytomill
