#pragma once

// Lines on standard error. This keeps spdlog's headers out of every other file.

#include <cstdint>
#include <string>
#include <string_view>

namespace cytomill {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

// `level` is a value of --log-level.
void start_logging(const std::string& level);

void log(LogLevel level, std::string_view message);

}  // namespace cytomill
