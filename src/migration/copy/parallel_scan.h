#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "base/blocking_pool.h"
#include "base/loop.h"
#include "base/signal.h"
#include "levee/v1/migration.pb.h"
#include "migration/copy/checkpoints.h"
#include "migration/copy/throttle.h"

namespace levee::migration {

// What a RangeJob does with its ranges: a copy, a comparison or an adoption.
class RangeWork : public messages::Scannable {
 public:
  struct Step {
    std::size_t records = 0;
    std::optional<messages::ScanRange> rest;
  };

  // Deals with about `limit` records at the start of the range. It must be safe to repeat, and
  // return only when what it wrote is durable. Several run at once, on any loops.
  virtual Task<Result<Step>> step(const messages::ScanRange& range, std::size_t limit) = 0;

  virtual std::size_t best_step_size() const = 0;

  // Fails while a store is down. A step that fails then says nothing about its range.
  virtual Task<Result<>> check_stores() = 0;
};

// Takes some work through all of its ranges, several at a time, with a checkpoint after each step.
//
// It waits out a store that is down. A range that fails while the stores are up is narrowed, and
// one that can't be narrowed is left as stuck while the rest go on. It belongs to one loop.
class RangeJob {
 public:
  struct Options {
    std::filesystem::path checkpoint_file;
    std::string name;  // A job resumes from the checkpoints of one with its name.
    v1::Pace pace;
    bool retries_stuck = false;

    // Where it is absent, nothing live is protected.
    std::function<Duration()> live_latency;

    // Whether to give up when a store is down, instead of waiting.
    bool is_impatient = false;
  };

  RangeJob(RangeWork& work, Options options, Loops& loops, Clock& clock);

  // Gives whether every range is done; false after a stop, or with stuck ones left.
  Task<Result<bool>> run(std::stop_token stop);

  // `mend` is the command to name with each stuck range.
  v1::MigrationStatus::Work status(const std::string& mend) const;

  // Why it is waiting, if it is.
  const std::optional<std::string>& problem() const { return problem_; }

 private:
  Task<Result<>> load_or_split();
  Task<> work(Loop& loop, std::stop_token stop);
  Task<Result<>> finish_range(std::int64_t id, Loop& loop, const std::stop_token& stop);
  Task<Result<>> narrow_or_stick(std::int64_t id, const Error& error);
  Task<Result<>> save(Checkpoints::Change change);
  double progress() const;

  RangeWork& work_;
  const Options options_;
  Loops& loops_;
  Clock& clock_;
  Throttle throttle_;

  BlockingPool checkpointer_{1};
  std::optional<Checkpoints> checkpoints_;
  std::optional<JobState> state_;
  std::int64_t next_id_ = 0;

  std::deque<std::int64_t> unclaimed_;
  std::size_t claimed_ = 0;
  Signal changed_;
  std::size_t narrowings_left_;
  std::optional<Error> failure_;
  std::optional<std::string> problem_;

  // This run's own part, for its speed.
  Time started_;
  std::optional<Time> ended_;
  std::uint64_t records_before_ = 0;
  double progress_before_ = 0;
};

}  // namespace levee::migration
