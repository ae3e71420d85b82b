#pragma once

#include <future>
#include <stop_token>
#include <string>
#include <vector>

#include "cli/child_process.h"
#include "client/client.h"
#include "levee/v1/jobs.pb.h"

namespace levee::cli {

// Leases one job at a time, and runs a command for it. Several can share a client.
class Worker {
 public:
  struct Options {
    std::vector<std::string> functions;
    std::string pool;
    std::vector<std::string> command;
    std::int64_t lease_ms = 0;
    bool until_empty = false;
  };

  // After `drain` it takes no new job. After `abort` it kills the command and gives its job back.
  Worker(client::Client& client, Options options, std::stop_token drain, std::stop_token abort);

  // Outlasts a server that goes away, but fails if the first call does, or the command can't start.
  Result<> run();

 private:
  Result<> work_on(const v1::Job& job);

  // Extends the lease until the command ends. Fails, with the reason, if it is lost or runs out.
  Result<> keep_lease(const v1::Job& job, const ChildProcess& command);

  // Sends a verdict, and again while the server is away and the lease may still hold.
  void deliver(const v1::Job& job, const wire::Proto& verdict);
  void release(const v1::Job& job);
  Result<> send(const wire::Proto& verdict);

  client::Client& client_;
  const Options options_;
  const std::stop_token drain_;
  const std::stop_token abort_;

  // On a thread of its own, because a server that hangs must not keep a command running.
  std::future<Result<>> extension_;
};

}  // namespace levee::cli
