#pragma once

#include <array>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>
#include <unistd.h>

#include "base/result.h"
#include "base/time.h"

namespace levee::cli {

// A command that is running, without a shell. It has a process group of its own, so a Ctrl-C that
// is meant for this process doesn't reach it. If this process dies, even of SIGKILL, that whole
// group is killed.
class ChildProcess {
 public:
  using Variables = std::map<std::string, std::string>;

  // The descriptors to which it writes.
  struct Outputs {
    std::optional<int> output;  // Without one, our own standard output.
    int errors = STDERR_FILENO;
  };

  // `variables` are added to our own environment.
  static Result<std::unique_ptr<ChildProcess>> start(std::vector<std::string> command,
                                                     const Variables& variables,
                                                     std::string_view input, Outputs outputs);

  // Takes over both ends of `death_pipe`, which nothing else may use. The group is killed if the
  // pipe is closed by this process's death.
  ChildProcess(pid_t id, std::array<int, 2> death_pipe);
  ~ChildProcess();  // Waits for the command to end.

  // Returns whether it has ended. Thread-safe.
  bool wait_for(Duration timeout) const;

  // Waits for its end. Empty if it succeeded; otherwise, for example, "exit status 3".
  std::string failure() const { return failure_.get(); }

  // Signals its whole group. Thread-safe, and harmless after its end.
  void signal(int number) const;

 private:
  const pid_t id_;
  const std::array<int, 2> death_pipe_;
  std::shared_future<std::string> failure_;
};

}  // namespace levee::cli
