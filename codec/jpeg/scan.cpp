#include "codec/jpeg/scan.h"

#include <cstring>

namespace cytomill {

std::optional<std::size_t> IntervalReader::read(char* data) {
  constexpr int kFirstRestartMarker = 0xD0;
  constexpr int kEndMarker = 0xD9;
  const int due = --left_ == 0 ? kEndMarker : kFirstRestartMarker + restarts_;
  restarts_ = (restarts_ + 1) % 8;
  for (std::size_t size = 0;;) {
    const std::size_t at = rest_.find('\xFF');
    if (at == std::string_view::npos || at + 1 == rest_.size()) return std::nullopt;
    const int marker = static_cast<unsigned char>(rest_[at + 1]);
    const std::size_t part = marker == 0 ? at + 1 : at;
    if (data != nullptr) std::memcpy(data + size, rest_.data(), part);
    size += part;
    rest_.remove_prefix(at + 2);
    if (marker != 0) return marker == due ? std::optional(size) : std::nullopt;
  }
}

}  // namespace cytomill
