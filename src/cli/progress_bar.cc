#include "cli/progress_bar.h"

#include <algorithm>

#include <fmt/format.h>
#include <unistd.h>

namespace levee::cli {
namespace {

constexpr auto kRedrawEvery = std::chrono::milliseconds(100);
constexpr int kBarWidth = 30;
constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(const archive::Progress& progress) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || now - last_drawn_ < kRedrawEvery) {
    return;
  }

  std::string bar;
  if (progress.fraction) {
    const double fraction = std::clamp(*progress.fraction, 0.0, 1.0);
    const std::string filled(static_cast<std::size_t>(fraction * kBarWidth), '#');
    bar = fmt::format("[{:.<{}}] {:3.0f}% ", filled, kBarWidth, fraction * 100);
  }

  fmt::print(stderr, "{}{} {}{} messages", kEraseLine, progress.stage, bar,
             fmt::group_digits(progress.messages));
  last_drawn_ = now;
  is_shown_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(is_shown_, false)) {
    fmt::print(stderr, "{}", kEraseLine);
  }
}

}  // namespace levee::cli
