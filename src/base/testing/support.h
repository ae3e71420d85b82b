#pragma once

#include <filesystem>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>

#include <gmock/gmock.h>

#include "base/loop.h"
#include "base/result.h"

namespace levee {

// A fresh folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Runs `loop` on the calling thread until `task` ends.
template <class T>
T run_to_end(Loop& loop, Task<T> task) {
  std::optional<T> result;
  bool done = false;
  loop.spawn(keep_result(std::move(task), result), [&] { done = true; });
  loop.run_until([&] { return done; });
  return std::move(*result);
}

// The value of a Result that must have one. An error fails the test, and ends it.
template <class T>
T must(Result<T> result) {
  if (!result) {
    throw std::runtime_error("unexpected error: " + result.error().message);
  }
  return std::move(result).value();
}

void PrintTo(const Error& error, std::ostream* out);

// Matches a Result that failed with `code` and a message that holds `text`.
MATCHER_P2(FailsWith, code, text, "") {
  if (arg.has_value()) {
    *result_listener << "which succeeded";
    return false;
  }
  *result_listener << "which failed with " << ::testing::PrintToString(arg.error());
  return arg.error().code == code && arg.error().message.contains(text);
}

}  // namespace levee
