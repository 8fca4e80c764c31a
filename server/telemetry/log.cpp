#include "server/telemetry/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <nlohmann/json.hpp>

namespace cytomill {
namespace {

constexpr const char* kLogger = "server";

spdlog::level::level_enum level_of(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  return kLevels.at(static_cast<std::size_t>(level));
}

}  // namespace

void start_logging(const std::string& level) {
  const auto logger = spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>(kLogger);
  logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)",
                      spdlog::pattern_time_type::utc);
  logger->set_level(spdlog::level::from_str(level));
}

void stop_logging() {
  spdlog::shutdown();
}

bool is_logged(LogLevel level) {
  const auto logger = spdlog::get(kLogger);
  return logger && logger->should_log(level_of(level));
}

void log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields) {
  using Json = nlohmann::ordered_json;
  const auto logger = spdlog::get(kLogger);
  if (!logger) return;
  Json line = {{"message", message}};
  for (const auto& [key, value] : fields) {
    const auto* text = std::get_if<std::string_view>(&value);
    if (text == nullptr || !text->empty())
      line[key] = std::visit([](auto held) { return Json(held); }, value);
  }
  // The pattern has opened the object.
  logger->log(level_of(level), "{}",
              line.dump(-1, ' ', true, Json::error_handler_t::replace).substr(1));
}

}  // namespace cytomill
