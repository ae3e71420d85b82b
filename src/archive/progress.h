#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace levee::archive {

struct Progress {
  std::string_view stage;  // "reading", "writing"
  std::uint64_t messages = 0;
  std::optional<double> fraction;
};

using OnProgress = std::function<void(const Progress&)>;

}  // namespace levee::archive
