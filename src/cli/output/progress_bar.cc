#include "cli/output/progress_bar.h"

#include <algorithm>

#include <fmt/format.h>
#include <unistd.h>

namespace levee::cli {
namespace {

constexpr auto kRedrawEvery = std::chrono::milliseconds(100);
constexpr int kBarWidth = 30;
constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

std::string draw_bar(double fraction) {
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * kBarWidth), '#');
  return fmt::format("[{:.<{}}] {:3}% ", filled, kBarWidth, static_cast<int>(fraction * 100));
}

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(const archive::TransferProgress& progress) {
  show(progress.stage, progress.fraction,
       fmt::format("{} messages", fmt::group_digits(progress.messages)));
}

void ProgressBar::show(std::string_view stage, std::optional<double> fraction,
                       std::string_view detail) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || now - last_drawn_ < kRedrawEvery) {
    return;
  }

  fmt::print(stderr, "{}{} {}{}", kEraseLine, stage, fraction ? draw_bar(*fraction) : "", detail);
  last_drawn_ = now;
  is_shown_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(is_shown_, false)) {
    fmt::print(stderr, "{}", kEraseLine);
  }
}

}  // namespace levee::cli
