#include "server/scheduling/admission.h"

#include <utility>

#include "core/base/clock.h"
#include "core/base/refuse.h"

namespace cytomill {

void Admission::Ticket::swap(Ticket& other) noexcept {
  std::swap(admission_, other.admission_);
  std::swap(client_, other.client_);
  std::swap(held_, other.held_);
}

void Admission::Ticket::grow_to(std::uint64_t bytes) {
  if (bytes <= held_.bytes) return;
  const std::scoped_lock lock(admission_->mutex_);
  admission_->check_room(*this, {held_.requests, bytes});
  admission_->change(*this, {held_.requests, bytes});
}

void Admission::Ticket::shrink_to(std::uint64_t bytes) {
  if (bytes >= held_.bytes) return;
  const std::scoped_lock lock(admission_->mutex_);
  admission_->change(*this, {held_.requests, bytes});
}

void Admission::Ticket::hold_reply(std::uint64_t bytes) noexcept {
  if (held_.requests == 0 && held_.bytes == 0) return;
  const std::scoped_lock lock(admission_->mutex_);
  admission_->change(*this, {0, bytes, bytes});
}

Admission::Ticket Admission::open_account(ClientId client) {
  Ticket ticket;
  ticket.admission_ = this;
  ticket.client_ = client;
  return ticket;
}

Admission::Ticket Admission::admit(ClientId client, std::uint64_t bytes) {
  Ticket ticket = open_account(client);
  const std::scoped_lock lock(mutex_);
  try {
    check_room(ticket, {1, bytes});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kOverloaded) refused_bytes_[client] = bytes;
    throw;
  }
  if (const auto own = by_client_.find(client);
      own != by_client_.end() && own->second.unsent_bytes > most_.bytes / 4) {
    throw Error(ErrorCode::kOverloaded, "this client has yet to read its earlier replies");
  }
  change(ticket, {1, bytes});
  return ticket;
}

void Admission::check_room_for_request(ClientId client) {
  // The client's next request may be smaller, so one is soon looked at again.
  constexpr double kMemoryMs = 250;
  const std::scoped_lock lock(mutex_);
  if (const double now = now_ms(); now > refusals_since_ms_ + kMemoryMs) {
    refused_bytes_.clear();
    refusals_since_ms_ = now;
  }
  const auto refused = refused_bytes_.find(client);
  check_room(Ticket(), {1, refused != refused_bytes_.end() ? refused->second : 0});
}

void Admission::wait_for_room(std::size_t requests, std::uint64_t bytes,
                              std::chrono::milliseconds most) {
  const auto end = std::chrono::steady_clock::now() + most;
  std::unique_lock lock(mutex_);
  while (released_.wait_until(lock, end) == std::cv_status::no_timeout) {
    if (total_.requests + requests <= most_.requests &&
        total_.bytes + bytes <= bytes_for_new_requests())
      return;
  }
}

bool Admission::is_within_share(ClientId client) const {
  const std::scoped_lock lock(mutex_);
  const auto found = by_client_.find(client);
  return found == by_client_.end() || (found->second.requests + total_.requests < most_.requests &&
                                       found->second.bytes + total_.bytes < most_.bytes);
}

std::uint64_t Admission::held_bytes() const {
  const std::scoped_lock lock(mutex_);
  return total_.bytes;
}

void Admission::check_room(const Ticket& ticket, Amount wanted) const {
  if (wanted.bytes > most_.bytes) {
    refuse(Limit::kQueueBytes,
           "the request needs {} bytes of memory; the limit is {} (--max-queue-bytes)",
           wanted.bytes, most_.bytes);
  }
  if (total_.requests - ticket.held_.requests + wanted.requests > most_.requests) {
    throw Error(
        ErrorCode::kOverloaded,
        fmt::format("the server is busy: its queue of {} is full (--max-queue)", most_.requests));
  }
  if (wanted.bytes == 0) return;
  const bool leaves_room = ticket.held_.requests == 0 && total_.bytes > 0;
  const std::uint64_t room = leaves_room ? bytes_for_new_requests() : most_.bytes;
  if (total_.bytes - ticket.held_.bytes + wanted.bytes > room) {
    throw Error(ErrorCode::kOverloaded,
                fmt::format("the server is busy: its queue of {} bytes is full (--max-queue-bytes)",
                            most_.bytes));
  }
}

void Admission::change(Ticket& ticket, Amount wanted) {
  Amount& own = by_client_[ticket.client_];
  for (Amount* sum : {&own, &total_}) {
    sum->requests = sum->requests - ticket.held_.requests + wanted.requests;
    sum->bytes = sum->bytes - ticket.held_.bytes + wanted.bytes;
    sum->unsent_bytes = sum->unsent_bytes - ticket.held_.unsent_bytes + wanted.unsent_bytes;
  }
  if (own.requests == 0 && own.bytes == 0) by_client_.erase(ticket.client_);
  if (wanted.requests < ticket.held_.requests || wanted.bytes < ticket.held_.bytes)
    released_.notify_all();
  ticket.held_ = wanted;
}

}  // namespace cytomill
