#pragma once

#include <optional>
#include <string>

#include "base/flag.h"
#include "client/client.h"
#include "levee/v1/jobs.pb.h"

namespace levee::cli {

// The flags of `levee jobs ID` that change the job, or wait for it.
struct OneJob {
  Flags flags();

  // Refuses these flags unless the command is about one job, and does nothing else to it.
  Result<> check(bool may_be_given) const;

  // Makes the changes, waits if it was asked to, and gives the job as it then is.
  Result<v1::Job> get(client::Client& client, const v1::GetJobRequest& request) const;

  // After a wait, fails unless the job has completed.
  Result<> check_outcome(const v1::Job& job) const;

  bool changes() const { return run_at || delay_ms || priority || payload; }

  std::optional<std::string> wait_ms;
  std::optional<std::string> run_at;
  std::optional<std::string> delay_ms;
  std::optional<std::string> priority;
  std::optional<std::string> payload;
};

Result<v1::Job> cancel_one_job(client::Client& client, const v1::GetJobRequest& name);

// Prints a line for each of the job's prerequisites, progress and result, if it has them.
void print_job_details(const v1::Job& job);

}  // namespace levee::cli
