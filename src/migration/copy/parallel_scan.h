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

// What a ParallelScan does with its ranges: a copy, a comparison or an adoption.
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

// Runs some work over all of its ranges, several at a time, with a checkpoint after each step.
//
// It waits while a store is down. A range that fails while the stores are up is subdivided, and one
// that can't be subdivided is marked as stuck while the rest go on. It belongs to one loop.
class ParallelScan {
 public:
  struct Options {
    std::filesystem::path checkpoint_file;
    std::string name;  // A scan resumes from the checkpoints of one with its name.
    v1::Pace pace;
    bool retries_stuck = false;

    // How long live calls to the store are taking. If it is absent, the scan never backs off.
    std::function<Duration()> live_latency;

    // Whether to give up when a store is down, instead of waiting.
    bool fails_if_store_is_down = false;
  };

  ParallelScan(RangeWork& work, Options options, Loops& loops, Clock& clock);

  // Gives whether every range is done; false after a stop, or with stuck ones left.
  Task<Result<bool>> run(std::stop_token stop);

  // `retry_command` is the command to name with each stuck range.
  v1::MigrationStatus::Work status(const std::string& retry_command) const;

  // Why it is waiting, if it is.
  const std::optional<std::string>& problem() const { return problem_; }

 private:
  Task<Result<>> load_or_split();
  Task<> work(Loop& loop, std::stop_token stop);
  Task<Result<>> finish_range(std::int64_t id, Loop& loop, const std::stop_token& stop);
  Task<Result<>> subdivide_or_mark_stuck(std::int64_t id, const Error& error);
  Task<Result<>> save(Checkpoints::Update update);
  double progress() const;

  RangeWork& work_;
  const Options options_;
  Loops& loops_;
  Clock& clock_;
  Throttle throttle_;

  BlockingPool checkpointer_{1};
  std::optional<Checkpoints> checkpoints_;
  std::optional<ScanState> state_;
  std::int64_t next_id_ = 0;

  std::deque<std::int64_t> unclaimed_;
  std::size_t claimed_ = 0;
  Signal changed_;
  std::size_t subdivisions_left_;
  std::optional<Error> failure_;
  std::optional<std::string> problem_;

  // When this run began and how much was done by then, from which its speed is computed.
  Time started_;
  std::optional<Time> ended_;
  std::uint64_t records_before_ = 0;
  double progress_before_ = 0;
};

}  // namespace levee::migration
