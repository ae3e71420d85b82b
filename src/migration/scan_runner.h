#pragma once

#include <memory>

#include "migration/context.h"
#include "migration/copy/parallel_scan.h"

namespace levee::migration {

// Runs the copy or the comparison that the record calls for, in the background, on the first loop.
class ScanRunner {
 public:
  enum class State { kNotStarted, kRunning, kHalted, kDone };

  ScanRunner(const Context& context, Metrics& metrics);

  // Blocks, so the loops must still be running.
  ~ScanRunner();

  State state_of(const MigrationRecord& record) const;

  // Resumes the route's scan from its checkpoints. No other may be running.
  void start(StoreRoutePtr route, bool retries_stuck);

  // Returns once the running scan, if any, has saved its last step.
  Task<> stop();

  // Fills in the scan's progress, and brings the metrics up to date.
  void report(const MigrationRecord& record, v1::MigrationStatus& status);

  // Notified when a scan ends.
  Signal& ended() { return ended_; }

 private:
  Task<> run(StoreRoutePtr route);
  Task<Result<bool>> run_to_completion(const StoreRoute& route, std::stop_token stop);

  const Context& context_;
  Gauge& records_;
  Gauge& progress_;
  Gauge& open_ranges_;

  MigrationRecord record_;
  State state_ = State::kNotStarted;
  std::unique_ptr<RangeWork> work_;
  std::unique_ptr<ParallelScan> scan_;
  std::optional<std::string> failure_;
  std::stop_source stop_;
  Signal ended_;
  Scope scope_;
};

}  // namespace levee::migration
