#pragma once

#include <future>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cli/worker/attempt.h"
#include "client/client.h"
#include "levee/v1/jobs.pb.h"

namespace levee::cli {

// Leases one job at a time, and runs a command for it. Several can share a client.
class Worker {
 public:
  struct Options {
    std::vector<std::string> functions;
    std::string pool;
    std::optional<std::string> account;
    Attempt::Options attempt;
    std::int64_t lease_ms = 0;
    bool until_empty = false;
  };

  // After `drain` it takes no new job. After `abort` it kills the command and releases its job.
  Worker(client::Client& client, Options options, std::stop_token drain, std::stop_token abort);

  // Keeps retrying while the server is unavailable. Fails if the first call fails, or if the
  // command can't start.
  Result<> run();

 private:
  Result<> work_on(const v1::Job& job);

  // Extends the lease, and sends the progress, until the command ends. Fails, with the reason, if
  // the lease is lost or runs out.
  Result<> keep_lease(const v1::Job& job, const Attempt& attempt);

  void report_end(const v1::Job& job, Attempt& attempt);

  // Sends a report on the job, and retries while the server is unavailable and the lease may still
  // hold.
  void send_with_retries(const v1::Job& job, const wire::Proto& report);
  void release(const v1::Job& job, const std::string& progress = "");
  Result<> send(const wire::Proto& report);

  client::Client& client_;
  const Options options_;
  const std::stop_token drain_;
  const std::stop_token abort_;

  // A lease is extended on a thread of its own, because a server that hangs must not keep a command
  // running.
  std::future<Result<>> extension_;
};

}  // namespace levee::cli
