#include "migration/scan_runner.h"

#include "base/either_stop.h"
#include "migration/copy/store_work.h"

namespace levee::migration {

ScanRunner::ScanRunner(const Context& context, Metrics& metrics)
    : context_(context),
      records_(metrics.gauge("levee_migration_records", "Records that the current job has done.")),
      progress_(metrics.gauge("levee_migration_progress", "The current job's progress, 0 to 1.")),
      open_ranges_(metrics.gauge("levee_migration_open_ranges", "Ranges that it has left.")) {}

ScanRunner::~ScanRunner() {
  scope_.stop();
}

ScanRunner::State ScanRunner::state_of(const MigrationRecord& record) const {
  return record.scan_id() == record_.scan_id() ? state_ : State::kNotStarted;
}

void ScanRunner::start(StoreRoutePtr route, bool retries_stuck) {
  LEVEE_CHECK(state_ != State::kRunning);
  record_ = route->record;

  const ParallelScan::Options options{
      .checkpoint_file = context_.checkpoint_file,
      .name = std::to_string(record_.scan_id()),
      .pace = record_.pace(),
      .retries_stuck = retries_stuck,
      .live_latency = [this] { return context_.store.latency().recent(context_.clock.now()); },
  };
  scan_.reset();
  work_ = record_.stage() == MigrationRecord::STAGE_COPY
              ? copy_work(route, context_.erasures)
              : verify_work(route, context_.erasures, context_.comparer);
  scan_ = std::make_unique<ParallelScan>(*work_, options, context_.loops, context_.clock);

  state_ = State::kRunning;
  stop_ = {};
  scope_.spawn(Loop::current(), run(std::move(route)));
}

Task<> ScanRunner::run(StoreRoutePtr route) {
  const EitherStop stop(stop_.get_token(), scope_.token());
  const Result<bool> is_done = co_await run_to_completion(*route, stop.token());

  // After a failure or a stop it is simply started again.
  if (is_done && !stop.token().stop_requested()) {
    state_ = *is_done ? State::kDone : State::kHalted;
    failure_.reset();
    ended_.notify_all();
    co_return;
  }

  failure_ = is_done ? std::nullopt : std::optional(is_done.error().message);
  co_await context_.clock.sleep(std::chrono::seconds(1), stop.token());
  state_ = State::kNotStarted;
  ended_.notify_all();
}

Task<Result<bool>> ScanRunner::run_to_completion(const StoreRoute& route, std::stop_token stop) {
  const bool verifies = route.record.stage() == MigrationRecord::STAGE_VERIFY;
  if (verifies) {
    LEVEE_CO_TRY(co_await context_.repairer.replay_all(route, stop));
  }

  failure_.reset();
  const bool is_done = LEVEE_CO_TRY(co_await scan_->run(stop));
  if (verifies && is_done) {
    LEVEE_CO_TRY(co_await context_.repairer.review_mismatches(route, route.record.repairs(), stop));
  }
  co_return is_done;
}

Task<> ScanRunner::stop() {
  stop_.request_stop();
  while (state_ == State::kRunning) {
    co_await ended_.wait();
  }
  state_ = State::kNotStarted;
}

void ScanRunner::report(const MigrationRecord& record, v1::MigrationStatus& status) {
  if (!scan_ || record.scan_id() != record_.scan_id()) {
    return;
  }

  *status.mutable_work() = scan_->status("levee migrate resume");
  if (const auto& problem = failure_ ? failure_ : scan_->problem()) {
    status.set_problem(*problem);
  }

  records_.Set(status.work().records());
  progress_.Set(status.work().progress());
  open_ranges_.Set(status.work().open_ranges());
}

}  // namespace levee::migration
