#pragma once

#include <memory>

#include "migration/context.h"
#include "migration/copy/parallel_scan.h"

namespace levee::migration {

// Runs the copy or the comparison that the record calls for, in the background, on the first loop.
class JobRunner {
 public:
  enum class State { kNotStarted, kRunning, kHalted, kDone };

  JobRunner(const Context& context, Metrics& metrics);

  // Blocks, so the loops must still be running.
  ~JobRunner();

  State state_of(const Record& record) const;

  // Resumes the route's job from its checkpoints. No other may be running.
  void start(RoutePtr route, bool retries_stuck);

  // Returns once the running job, if any, has saved its last step.
  Task<> stop();

  // Fills in the job's progress, and brings the metrics up to date.
  void report(const Record& record, v1::MigrationStatus& status);

  // Notified when a job ends.
  Signal& ended() { return ended_; }

 private:
  Task<> run(RoutePtr route);
  Task<Result<bool>> run_to_completion(const Route& route, std::stop_token stop);

  const Context& context_;
  Gauge& records_;
  Gauge& progress_;
  Gauge& open_ranges_;

  Record record_;
  State state_ = State::kNotStarted;
  std::unique_ptr<RangeWork> work_;
  std::unique_ptr<RangeJob> job_;
  std::optional<std::string> failure_;
  std::stop_source stop_;
  Signal ended_;
  Scope scope_;
};

}  // namespace levee::migration
