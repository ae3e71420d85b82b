#pragma once

#include <chrono>
#include <string>

#include "archive/run/progress.h"

namespace levee::cli {

// "[#####.....]  50% "
std::string draw_bar(double fraction);

// One line on standard error, redrawn in place, and only if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { clear(); }

  void show(const archive::TransferProgress& progress);
  void show(std::string_view stage, std::optional<double> fraction, std::string_view detail);

  // Makes room for other output. The next `show` brings it back.
  void clear();

 private:
  bool is_terminal_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point last_drawn_;
};

}  // namespace levee::cli
