#include "codec/jpeg/scan.h"

#include <algorithm>
#include <cstring>

namespace cytomill {

std::optional<std::size_t> IntervalReader::read(char* data) {
  constexpr int kFirstRestartMarker = 0xD0;
  constexpr int kEndMarker = 0xD9;
  const int due = --left_ == 0 ? kEndMarker : kFirstRestartMarker + restarts_;
  restarts_ = (restarts_ + 1) % 8;
  for (std::size_t size = 0; has_more();) {
    const std::size_t at = rest_.find('\xFF');
    const std::size_t part = std::min(at, rest_.size() - 1) + 1;
    if (data != nullptr) std::memcpy(data + size, rest_.data(), part);
    size += part;
    rest_.remove_prefix(part);
    if (at == std::string_view::npos || !has_more()) continue;
    const int marker = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    if (marker != 0) return marker == due ? std::optional(size - 1) : std::nullopt;
  }
  return std::nullopt;
}

bool IntervalReader::has_more() {
  if (rest_.empty() && !further_.empty()) {
    rest_ = further_.front();
    further_ = further_.subspan(1);
  }
  return !rest_.empty();
}

}  // namespace cytomill
