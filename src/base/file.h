#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace levee {

// All of a file of at most 4 MiB, such as a key. `flag` names it in the error. Blocks.
Result<std::string> read_small_file(std::string_view flag, const std::string& path);

// A new folder under TMPDIR that only its owner can read. It is removed with all that it holds.
class ScratchFolder {
 public:
  static Result<ScratchFolder> create(std::string_view name_prefix);

  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit ScratchFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace levee
