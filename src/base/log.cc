#include "base/log.h"

#include <atomic>

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "base/time.h"

namespace levee {
namespace {

struct LogEvent {
  std::string_view name;
  std::initializer_list<LogField> fields;
};

// spdlog passes only text to a formatter, but it formats on the thread that logs. So the fields
// reach the formatter through this variable.
thread_local const LogEvent* event_being_logged = nullptr;

std::atomic<int> logged_node_id = -1;

class JsonLines final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const spdlog::string_view_t level = spdlog::level::to_string_view(entry.level);

    boost::json::object line;
    line["time"] = format_time(std::chrono::floor<Duration>(entry.time));
    line["level"] = std::string_view(level.data(), level.size());
    if (const int node_id = logged_node_id; node_id >= 0) {
      line["node"] = node_id;
    }
    line["message"] = printable({entry.payload.data(), entry.payload.size()});

    if (const LogEvent* event = event_being_logged) {
      line["event"] = event->name;
      for (const LogField& field : event->fields) {
        std::visit([&](auto value) { line[field.name] = value; }, field.value);
      }
    }
    fmt::format_to(fmt::appender(out), "{}\n", boost::json::serialize(line));
  }

  std::unique_ptr<formatter> clone() const override { return std::make_unique<JsonLines>(); }
};

}  // namespace

Result<> configure_log(const LogOptions& options) {
  const spdlog::level::level_enum level = spdlog::level::from_str(std::string(options.level));
  if (level < spdlog::level::debug || level > spdlog::level::err) {
    return invalid("--log-level must be debug, info, warning or error, got {}",
                   quote(options.level));
  }

  const auto logger = std::make_shared<spdlog::logger>(
      "levee", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  if (options.format == "json") {
    logger->set_formatter(std::make_unique<JsonLines>());
  } else if (options.format == "text") {
    logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
  } else {
    return invalid("--log-format must be text or json, got {}", quote(options.format));
  }

  logger->set_level(level);
  spdlog::set_default_logger(logger);
  return {};
}

void set_logged_node_id(int node_id) {
  logged_node_id = node_id;
}

void log_event(Severity severity, std::string_view event, std::string_view message,
               std::initializer_list<LogField> fields) {
  // In the order of Severity.
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info};

  const LogEvent logged{event, fields};
  event_being_logged = &logged;
  spdlog::log(kLevels.at(std::to_underlying(severity)), "{}", message);
  event_being_logged = nullptr;
}

}  // namespace levee
