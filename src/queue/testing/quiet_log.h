#pragma once

#include <spdlog/spdlog.h>

namespace levee::queue {

// While it lives, the failures that a test injects aren't logged.
class QuietLog {
 public:
  QuietLog() { spdlog::set_level(spdlog::level::critical); }
  QuietLog(const QuietLog&) = delete;
  ~QuietLog() { spdlog::set_level(spdlog::level::info); }
};

}  // namespace levee::queue
