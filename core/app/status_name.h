#pragma once

#include <array>
#include <string_view>

namespace cytomill {

// gRPC's status codes, by number, as they appear in metrics, summaries and reports.
inline constexpr std::array<std::string_view, 17> kStatusNames = {
    "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
    "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
    "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
    "DATA_LOSS", "UNAUTHENTICATED"};

inline std::string_view status_name(int code) {
  return code >= 0 && code < static_cast<int>(kStatusNames.size()) ? kStatusNames[code] : "UNKNOWN";
}

}  // namespace cytomill
