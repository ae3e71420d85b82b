#pragma once

#include <filesystem>
#include <memory>

#include "migration/old_stores.h"
#include "migration/repairer.h"
#include "migration/routed_store.h"
#include "migration/store_work.h"

namespace levee::migration {

// What the parts of one node's migration share. All of it must outlive them.
struct Context {
  std::function<std::optional<int>()> node_id;  // Nothing while this node has none.
  std::filesystem::path checkpoint_file;
  Routing& routing;
  const RoutedStore& store;
  OldStores& old_stores;
  Comparer& comparer;
  Mender& mender;
  Loops& loops;
  Clock& clock;
};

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
