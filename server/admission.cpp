#include "server/admission.h"

#include "core/refuse.h"

namespace cytomill {

Admission::Ticket Admission::admit(std::uint64_t bytes) {
  if (bytes > max_bytes_) {
    refuse("the request needs {} bytes of memory; the limit is {} (--max-queue-bytes)", bytes,
           max_bytes_);
  }
  const std::scoped_lock lock(mutex_);
  if (requests_ == max_requests_) {
    throw Error(
        ErrorCode::kOverloaded,
        fmt::format("the server is busy: its queue of {} is full (--max-queue)", max_requests_));
  }
  if (bytes_ + bytes > max_bytes_) {
    throw Error(ErrorCode::kOverloaded,
                fmt::format("the server is busy: its queue of {} bytes is full (--max-queue-bytes)",
                            max_bytes_));
  }
  ++requests_;
  bytes_ += bytes;
  return Ticket(this, Leave{bytes});
}

void Admission::Leave::operator()(Admission* admission) const {
  const std::scoped_lock lock(admission->mutex_);
  --admission->requests_;
  admission->bytes_ -= bytes;
}

}  // namespace cytomill
