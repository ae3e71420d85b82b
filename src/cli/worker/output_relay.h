#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/result.h"

namespace levee::cli {

// A pipe for a command's output. It passes all of that on as it comes, and keeps the end. It goes
// on passing output for as long as a process that the command left behind holds the pipe, even
// after this object has gone.
class OutputRelay {
 public:
  struct Tail {
    std::string bytes;
    std::size_t total = 0;  // Of all the output.
  };

  // `destination` is a descriptor that stays open.
  static Result<std::unique_ptr<OutputRelay>> open(int destination, std::size_t kept_bytes);

  OutputRelay(int read_end, int write_end, int destination, std::size_t kept_bytes);
  ~OutputRelay();

  // For the command to write to.
  int descriptor() const { return write_end_; }

  // The end of all that was written before this call.
  Tail tail() const;

 private:
  class Reader;

  const int write_end_;
  const std::shared_ptr<Reader> reader_;
};

}  // namespace levee::cli
