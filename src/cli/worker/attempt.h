#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/worker/child_process.h"
#include "cli/worker/output_relay.h"
#include "cli/worker/progress_file.h"
#include "levee/v1/jobs.pb.h"

namespace levee::cli {

// One run of the command for a job. It stops the command when the job's timeout or the worker's
// has passed. Destroying it waits for the command to end.
class Attempt {
 public:
  struct Options {
    std::vector<std::string> command;
    std::optional<Duration> timeout;
    bool keeps_output = false;  // As the job's result.
  };

  struct Outcome {
    std::string failure;        // Empty if it succeeded.
    std::string last_errors;    // After a failure, the end of standard error, in UTF-8.
    bool is_permanent = false;  // Another attempt would fail in the same way.
    std::string result;         // JSON text, or empty.
  };

  static Result<std::unique_ptr<Attempt>> start(const v1::Job& job, const Options& options);

  const ChildProcess& command() const { return *command_; }
  Result<std::string> progress() const { return progress_->read(); }

  // Asks the command to end, and kills it if it doesn't. Thread-safe.
  void stop() const;

  // Waits for the command to end. Call it at most once.
  Outcome finish();

 private:
  // If the command still runs after `delay`, stops it, with a failure that names `timeout`.
  void stop_after(Duration delay, Duration timeout);

  std::unique_ptr<ProgressFile> progress_;
  std::unique_ptr<OutputRelay> output_;  // Null unless the output is kept.
  std::unique_ptr<OutputRelay> errors_;
  std::unique_ptr<ChildProcess> command_;

  // A thread of its own lets the lease be extended while the command is being stopped.
  std::future<std::string> timed_out_;  // Only with a timeout. The failure, or else empty.
};

}  // namespace levee::cli
