#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>

#include "base/result.h"

// The process's log, on standard error. A plain line is written with spdlog's own functions.
namespace levee {

struct LogOptions {
  std::string_view format = "text";  // Or "json": one object on each line.
  std::string_view level = "info";
};

// Call it before the process has other threads.
Result<> configure_log(const LogOptions& options);

// Sets the "node" field of JSON lines. Until the first call they leave it out.
void set_logged_node_id(int node_id);

enum class Severity { kDebug, kInfo };

struct LogField {
  std::string_view name;
  std::variant<std::string_view, std::int64_t, double> value;
};

// Logs a structured event, for programs to select. As JSON it has the event's name and the fields
// beside its message. As text it is the message alone, so the message must hold every fact.
void log_event(Severity severity, std::string_view event, std::string_view message,
               std::initializer_list<LogField> fields);

}  // namespace levee
