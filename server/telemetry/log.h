#pragma once

// The server's log: one JSON object a line, on standard error. This header keeps spdlog's out of
// every other file.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace cytomill {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

using LogField = std::pair<const char*, std::variant<std::string_view, double>>;

// `level` is a value of --log-level. Until this is called, nothing is logged.
void start_logging(const std::string& level);
// Waits until every line is written.
void stop_logging();

bool is_logged(LogLevel level);

// Never waits: if standard error falls far behind, the oldest lines are lost. Empty fields are left
// out.
void log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields = {});

}  // namespace cytomill
