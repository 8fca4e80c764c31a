#include "server/telemetry/request_log.h"

#include <fmt/core.h>
#include <grpcpp/support/status_code_enum.h>

#include <cmath>
#include <random>
#include <utility>

#include "core/app/status_name.h"
#include "core/base/clock.h"
#include "server/telemetry/log.h"

namespace cytomill {

RequestLog::RequestLog() : run_(std::random_device{}()) {}

std::string RequestLog::new_id() {
  return fmt::format("{:08x}-{}", run_, ++requests_);
}

void RequestLog::record(const Entry& entry) {
  constexpr std::size_t kLongestClientId = 128;
  LogLevel level = entry.status == grpc::INTERNAL ? LogLevel::kError : LogLevel::kInfo;
  if (entry.status == grpc::OK) level = LogLevel::kDebug;
  if (!is_logged(level)) return;
  if (level == LogLevel::kInfo && !is_logged(LogLevel::kDebug)) {
    const std::optional<std::uint64_t> left_out = rate_limit();
    if (!left_out) return;
    if (*left_out > 0) {
      log(level, "failed requests were not logged", {{"count", static_cast<double>(*left_out)}});
    }
  }
  log(level, entry.status == grpc::OK ? "request answered" : "request failed",
      {{"request_id", entry.request_id},
       {"client_id", entry.client_id.substr(0, kLongestClientId)},
       {"rpc", entry.rpc},
       {"peer", entry.peer},
       {"status", status_name(entry.status)},
       {"error", entry.error},
       {"ms", std::round(entry.ms * 100) / 100}});
}

std::optional<std::uint64_t> RequestLog::rate_limit() {
  constexpr int kMostLinesInSecond = 20;
  const auto second = static_cast<std::int64_t>(now_ms() / 1000);
  const std::scoped_lock lock(mutex_);
  if (std::exchange(second_, second) != second) lines_in_second_ = 0;
  if (++lines_in_second_ <= kMostLinesInSecond) return std::exchange(left_out_, 0);
  ++left_out_;
  return std::nullopt;
}

}  // namespace cytomill
