#include "migration/copy/parallel_scan.h"

#include "base/text.h"

namespace levee::migration {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t kRangesWanted = 128;
constexpr int kTriesBeforeSubdividing = 2;
constexpr Duration kPauseBetweenTries = 100ms;
constexpr Duration kPauseWhileDown = 1s;
constexpr int kStuckRangesShown = 20;

// The budget for subdivisions: each spends one, and each finished range earns one back. So where
// every part fails just as the whole did, subdividing soon stops.
constexpr std::size_t kMaxSubdivisions = 64;

}  // namespace

ParallelScan::ParallelScan(RangeWork& work, Options options, Loops& loops, Clock& clock)
    : work_(work),
      options_(std::move(options)),
      loops_(loops),
      clock_(clock),
      throttle_(options_.pace.rate(), std::chrono::milliseconds(options_.pace.max_latency_ms())),
      subdivisions_left_(kMaxSubdivisions) {}

Task<Result<bool>> ParallelScan::run(std::stop_token stop) {
  LEVEE_CO_TRY(co_await load_or_split());
  started_ = clock_.now();
  records_before_ = state_->records;
  progress_before_ = progress();

  for (auto& [id, range] : state_->ranges) {
    if (!range.error || options_.retries_stuck) {
      range.error.reset();
      unclaimed_.push_back(id);
    }
    next_id_ = id + 1;
  }

  std::vector<Task<>> workers;
  workers.reserve(options_.pace.parallelism());
  for (int index = 0; index < options_.pace.parallelism(); ++index) {
    workers.push_back(work(loops_.at(index % loops_.size()), stop));
  }
  co_await run_all(std::move(workers));

  ended_ = clock_.now();
  co_return failure_ ? Result<bool>(Failure(*failure_)) : state_->ranges.empty();
}

Task<Result<>> ParallelScan::load_or_split() {
  Result<std::optional<ScanState>> loaded;
  const auto load = [this]() -> decltype(loaded) {
    checkpoints_ = LEVEE_TRY(Checkpoints::open(options_.checkpoint_file, options_.name));
    return checkpoints_->load();
  };
  co_await checkpointer_.run([&] { loaded = load(); });

  state_ = LEVEE_CO_TRY(std::move(loaded));
  if (state_) {
    co_return Result<>();
  }

  const auto ranges = LEVEE_CO_TRY(co_await work_.split(kRangesWanted));
  Checkpoints::Update first;
  for (const messages::ScanRange& range : ranges) {
    first.ranges[next_id_++] = {.rest = range, .share = 1.0 / ranges.size()};
    first.estimated_records += range.estimated_records;
  }
  co_return co_await save(std::move(first));
}

Task<> ParallelScan::work(Loop& loop, std::stop_token stop) {
  while (!stop.stop_requested() && !failure_ && (!unclaimed_.empty() || claimed_ > 0)) {
    if (unclaimed_.empty()) {
      co_await changed_.wait();  // Another worker's range may yet be subdivided.
      continue;
    }

    const std::int64_t id = unclaimed_.front();
    unclaimed_.pop_front();

    ++claimed_;
    if (const Result<> finished = co_await finish_range(id, loop, stop); !finished) {
      failure_ = finished.error();
    }
    --claimed_;
    changed_.notify_all();
  }
}

Task<Result<>> ParallelScan::finish_range(std::int64_t id, Loop& loop,
                                          const std::stop_token& stop) {
  for (int failures = 0; state_->ranges.contains(id) && !stop.stop_requested() && !failure_;) {
    const OpenRange range = state_->ranges.at(id);
    const std::size_t limit = throttle_.step_size(work_.best_step_size());
    const Result<RangeWork::Step> step = co_await run_on(loop, work_.step(range.rest, limit),
                                                         Tenant::of_operation("migration").id());

    if (step) {
      failures = 0;
      problem_.reset();
      subdivisions_left_ = std::min(subdivisions_left_ + (step->rest ? 0 : 1), kMaxSubdivisions);

      Checkpoints::Update update{.records = step->records};
      update.ranges[id] =
          step->rest ? std::optional(OpenRange{*step->rest, range.share}) : std::nullopt;
      LEVEE_CO_TRY(co_await save(std::move(update)));

      const Duration live = options_.live_latency ? options_.live_latency() : Duration(0);
      co_await clock_.sleep(throttle_.pause_after(step->records, live, clock_.now()), stop);
    } else if (const Result<> stores = co_await work_.check_stores(); !stores) {
      if (options_.fails_if_store_is_down) {
        co_return stores;
      }
      failures = 0;
      problem_ = stores.error().message;
      co_await clock_.sleep(kPauseWhileDown, stop);
    } else if (++failures < kTriesBeforeSubdividing) {
      co_await clock_.sleep(kPauseBetweenTries, stop);
    } else {
      co_return co_await subdivide_or_mark_stuck(id, step.error());
    }
  }
  co_return Result<>();
}

Task<Result<>> ParallelScan::subdivide_or_mark_stuck(std::int64_t id, const Error& error) {
  OpenRange range = state_->ranges.at(id);
  const std::vector<messages::ScanRange> parts = work_.subdivide(range.rest);

  Checkpoints::Update update;
  if (parts.empty() || subdivisions_left_ == 0) {
    range.error = printable(error.message);
    update.ranges[id] = std::move(range);
    co_return co_await save(std::move(update));
  }

  --subdivisions_left_;
  const std::int64_t first_part = next_id_;
  update.ranges[id] = std::nullopt;
  for (const messages::ScanRange& part : parts) {
    update.ranges[next_id_++] = {.rest = part, .share = range.share / parts.size()};
  }
  LEVEE_CO_TRY(co_await save(std::move(update)));

  // The parts go to the front, so that they refill the budget before other ranges spend more of it.
  for (std::size_t index = 0; index < parts.size(); ++index) {
    unclaimed_.push_front(first_part + index);
  }
  co_return Result<>();
}

Task<Result<>> ParallelScan::save(Checkpoints::Update update) {
  Result<> saved;
  co_await checkpointer_.run([&] { saved = checkpoints_->save(update); });
  LEVEE_CO_TRY(saved);

  if (!state_) {
    state_ = ScanState{.estimated_records = update.estimated_records};
  }
  state_->records += update.records;
  for (auto& [id, range] : update.ranges) {
    if (range) {
      state_->ranges[id] = std::move(*range);
    } else {
      state_->ranges.erase(id);
    }
  }
  co_return Result<>();
}

double ParallelScan::progress() const {
  constexpr double kNearlyDone = 0.999;
  if (state_->ranges.empty()) {
    return 1;
  }
  if (state_->estimated_records > 0) {
    return std::min(kNearlyDone, static_cast<double>(state_->records) / state_->estimated_records);
  }

  double left = 0;
  for (const auto& [id, range] : state_->ranges) {
    left += range.share;
  }
  return std::clamp(1 - left, 0.0, kNearlyDone);
}

v1::MigrationStatus::Work ParallelScan::status(const std::string& retry_command) const {
  v1::MigrationStatus::Work status;
  if (!state_) {
    return status;
  }

  status.set_records(state_->records);
  status.set_progress(progress());
  status.set_open_ranges(state_->ranges.size());
  status.set_backing_off(!ended_ && throttle_.is_backing_off());

  const double seconds = Seconds(ended_.value_or(clock_.now()) - started_).count();
  const double gained = progress() - progress_before_;
  if (seconds > 0) {
    status.set_records_per_second((state_->records - records_before_) / seconds);
  }
  if (!ended_ && seconds > 0 && gained > 0) {
    status.set_seconds_left((1 - progress()) * seconds / gained);
  }

  std::size_t stuck = 0;
  for (const auto& [id, range] : state_->ranges) {
    if (range.error && ++stuck <= kStuckRangesShown) {
      v1::MigrationStatus::StuckRange& shown = *status.add_stuck_ranges();
      shown.set_range(work_.describe(range.rest));
      shown.set_error(*range.error);
      shown.set_mend(retry_command);
    }
  }
  status.set_halted(stuck > 0 && stuck == state_->ranges.size());
  return status;
}

}  // namespace levee::migration
