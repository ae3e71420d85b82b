#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace levee::cli {

// The file in which a command finds its job's progress, and may write new progress. It is in this
// process's memory, so nothing is left behind after a crash.
class ProgressFile {
 public:
  static Result<std::unique_ptr<ProgressFile>> create(std::string_view progress);

  explicit ProgressFile(int descriptor) : descriptor_(descriptor) {}
  ~ProgressFile();

  // The user's other processes can open it by this path.
  std::string path() const;

  // Empty if the file is. Fails if it is too large or is not JSON, as it may be during a write.
  Result<std::string> read() const;

 private:
  const int descriptor_;
};

}  // namespace levee::cli
