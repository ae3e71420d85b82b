#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace levee::archive {

struct TransferProgress {
  std::string_view stage;  // "reading", "writing"
  std::uint64_t messages = 0;
  std::optional<double> fraction;
};

using OnProgress = std::function<void(const TransferProgress&)>;

}  // namespace levee::archive
