#include "migration/coordinator.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "migration/copy/pace.h"
#include "migration/copy/store_work.h"
#include "migration/phase.h"
#include "migration/switch.h"

namespace levee::migration {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPollEvery = 500ms;
constexpr int kRoundsBetweenThoroughOnes = 20;

std::optional<std::string> problem_of(const Result<>& result) {
  return result ? std::nullopt : std::optional(result.error().message);
}

}  // namespace

Coordinator::Coordinator(Context context, Metrics& metrics)
    : context_(std::move(context)),
      phase_(metrics.gauge("levee_migration_phase", "The number of MigrationStatus.Phase.")),
      scans_(context_, metrics) {
  scope_.spawn(context_.loops.at(0), keep_advancing());
  scope_.spawn(context_.loops.at(0), keep_repairing());
}

bool Coordinator::is_in_charge(const StoreRoute& route) const {
  return route.is_migrating() && route.record.coordinator() == context_.node_id();
}

Task<Result<MigrationRecord>> Coordinator::current_record() {
  co_return LEVEE_CO_TRY(co_await context_.routing.reread())->record;
}

Task<Result<std::optional<int>>> Coordinator::other_in_charge() {
  const StoreRoutePtr route = LEVEE_CO_TRY(co_await context_.routing.reread());
  const bool is_other = route->is_migrating() && !is_in_charge(*route);
  co_return is_other ? std::optional(route->record.coordinator()) : std::nullopt;
}

Task<Result<v1::MigrationStatus>> Coordinator::status() {
  const StoreRoutePtr route = LEVEE_CO_TRY(co_await context_.routing.confirmed());
  const MigrationRecord& record = route->record;

  v1::MigrationStatus status;
  status.set_phase(phase_of(record));
  status.set_serving(route->primary_url);
  if (record.stage() != MigrationRecord::STAGE_NONE) {
    status.set_from(record.source_url());
    status.set_to(record.target_url());
  }
  if (record.stage() == MigrationRecord::STAGE_ENDED) {
    if (const std::optional<std::string> statement = context_.old_stores.drop_statement(record)) {
      status.set_drop_statement(*statement);
    }
    if (dropping_problem_) {
      status.set_problem(printable(*dropping_problem_));
    }
  }
  if (!route->is_migrating()) {
    co_return status;
  }

  status.set_coordinator(record.coordinator());
  *status.mutable_pace() = record.pace();
  LEVEE_CO_TRY(co_await context_.repairer.report(*route, status));

  if (const auto& problem = advancing_problem_ ? advancing_problem_ : repairing_problem_) {
    status.set_problem(*problem);
  }
  scans_.report(record, status);
  if (status.has_problem()) {
    status.set_problem(printable(status.problem()));
  }
  co_return status;
}

Task<Result<>> Coordinator::start(std::string url, v1::Pace pace) {
  Semaphore::Permit turn = co_await command_turn_.acquire();
  const MigrationRecord current = LEVEE_CO_TRY(co_await current_record());

  // So that a start whose answer was lost can be repeated.
  if (context_.routing.latest()->is_migrating() && current.target_url() == url) {
    turn.reset();
    co_return co_await resume(std::move(pace));
  }
  LEVEE_CO_TRY(require_phase(current, "start another migration",
                             {Status::PHASE_NONE, Status::PHASE_FINISHED, Status::PHASE_ABORTED}));

  MigrationRecord record;
  record.set_target_url(std::move(url));
  record.set_stage(MigrationRecord::STAGE_DUAL_WRITE);
  record.set_coordinator(context_.node_id().value_or(0));
  *record.mutable_pace() = LEVEE_CO_TRY(merged_pace({}, pace));
  LEVEE_CO_TRY(co_await context_.routing.begin(std::move(record)));

  scans_.ended().notify_all();
  co_return Result<>();
}

Task<Result<>> Coordinator::resume(v1::Pace pace) {
  const Semaphore::Permit turn = co_await command_turn_.acquire();
  MigrationRecord record = LEVEE_CO_TRY(co_await current_record());
  if (!context_.routing.latest()->is_migrating()) {
    co_return require_phase(record, "resume", {});
  }

  *record.mutable_pace() = LEVEE_CO_TRY(merged_pace(record.pace(), pace));
  record.set_coordinator(context_.node_id().value_or(0));
  LEVEE_CO_TRY(co_await context_.routing.publish(std::move(record)));
  co_await restart_scan();
  co_return Result<>();
}

Task<Result<>> Coordinator::verify(bool repairs) {
  const Semaphore::Permit turn = co_await command_turn_.acquire();
  MigrationRecord record = LEVEE_CO_TRY(co_await current_record());
  LEVEE_CO_TRY(require_phase(
      record, "verify",
      {Status::PHASE_COPIED, Status::PHASE_VERIFY, Status::PHASE_VERIFIED, Status::PHASE_CUTOVER}));

  // A comparison that is already running continues from its checkpoints.
  if (record.stage() != MigrationRecord::STAGE_VERIFY) {
    record.set_scan_id(record.epoch());
  }
  record.set_stage(MigrationRecord::STAGE_VERIFY);
  record.set_repairs(repairs);
  LEVEE_CO_TRY(co_await context_.routing.publish(std::move(record)));
  co_await restart_scan();
  co_return Result<>();
}

// The command that calls this has been recorded, and so has succeeded. If the scan can't start yet,
// the status says why, and `keep_advancing` starts it later.
Task<> Coordinator::restart_scan() {
  co_await scans_.stop();
  co_await context_.routing.open_secondary();
  retries_stuck_ = true;
  advancing_problem_ = problem_of(co_await advance());
}

Task<Result<>> Coordinator::cut_over() {
  return switch_sides("cut over", Status::PHASE_VERIFIED);
}

Task<Result<>> Coordinator::roll_back() {
  return switch_sides("roll back", Status::PHASE_CUTOVER);
}

Task<Result<>> Coordinator::switch_sides(std::string_view command, Phase from) {
  const Semaphore::Permit turn = co_await command_turn_.acquire();
  LEVEE_CO_TRY(require_phase(LEVEE_CO_TRY(co_await current_record()), command, {from}));
  co_await context_.routing.open_secondary();

  const Result<> switched = co_await switch_primary(context_, scope_.token());
  if (!switched) {
    advancing_problem_ = problem_of(co_await leave_switch(context_, scope_.token()));
  }
  co_return switched;
}

Task<Result<>> Coordinator::finish() {
  const Semaphore::Permit turn = co_await command_turn_.acquire();
  MigrationRecord record = LEVEE_CO_TRY(co_await current_record());

  // A comparison with an old store that has gone for good would never end.
  const Phase verifying = record.primary_is_target() ? Status::PHASE_VERIFY : Status::PHASE_CUTOVER;
  LEVEE_CO_TRY(require_phase(record, "finish", {Status::PHASE_CUTOVER, verifying}));
  co_return co_await end(std::move(record));
}

Task<Result<>> Coordinator::abort() {
  const Semaphore::Permit turn = co_await command_turn_.acquire();
  MigrationRecord record = LEVEE_CO_TRY(co_await current_record());

  const Phase verifying =
      record.primary_is_target() ? Status::PHASE_VERIFIED : Status::PHASE_VERIFY;
  LEVEE_CO_TRY(require_phase(record, "abort",
                             {Status::PHASE_DUAL_WRITE, Status::PHASE_COPY, Status::PHASE_COPIED,
                              Status::PHASE_VERIFIED, verifying}));
  co_return co_await end(std::move(record));
}

Task<Result<>> Coordinator::end(MigrationRecord record) {
  record.set_stage(MigrationRecord::STAGE_ENDED);
  LEVEE_CO_TRY(co_await context_.routing.publish(std::move(record)));
  co_await scans_.stop();
  co_await context_.routing.wait_for_other_nodes();

  // What a failure leaves behind is never read again.
  const StoreRoutePtr route = context_.routing.latest();
  std::ignore = co_await context_.repairer.clear(*route, scope_.token());
  co_await drop_old_history();
  co_return Result<>();
}

// Call it with the command turn, so that no migration into an old store begins meanwhile.
Task<> Coordinator::drop_old_history() {
  const StoreRoutePtr route = context_.routing.latest();
  if (route->record.stage() != MigrationRecord::STAGE_ENDED) {
    co_return;
  }

  Result<> dropped;
  co_await dropper_.run([&] { dropped = context_.old_stores.drop_history(route->record); });
  if (!dropped && problem_of(dropped) != dropping_problem_) {
    spdlog::warn("{}", dropped.error().message);
  }
  dropping_problem_ = problem_of(dropped);
}

// Drops what a crash, a failure or a late write has left in the old stores. Call it between rounds
// of repair, which write to them too.
Task<> Coordinator::finish_dropping() {
  const auto is_due = [this](const MigrationRecord& record) {
    return record.stage() == MigrationRecord::STAGE_ENDED && record.epoch() != dropped_at_epoch_ &&
           !context_.store.has_dual_writes();
  };
  if (!is_due(context_.routing.latest()->record)) {
    co_return;
  }

  const Semaphore::Permit turn = co_await command_turn_.acquire();
  if (const StoreRoutePtr route = context_.routing.latest(); is_due(route->record)) {
    co_await drop_old_history();
    dropped_at_epoch_ = dropping_problem_ ? 0 : route->record.epoch();
  }
}

Task<> Coordinator::keep_advancing() {
  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    {
      const Semaphore::Permit turn = co_await command_turn_.acquire();
      advancing_problem_ = problem_of(co_await advance());
    }
    phase_.Set(phase_of(context_.routing.latest()->record));
    co_await scans_.ended().wait_for(context_.clock, kPollEvery, stop);
  }
}

// Does whatever the record calls for next. All that it needs is durable, so this is also recovery.
Task<Result<>> Coordinator::advance() {
  if (!is_in_charge(*context_.routing.latest())) {
    co_await scans_.stop();
    co_return Result<>();
  }
  LEVEE_CO_TRY(co_await leave_switch(context_, scope_.token()));

  MigrationRecord record = context_.routing.latest()->record;
  if (record.stage() == MigrationRecord::STAGE_DUAL_WRITE) {
    co_await context_.routing.wait_for_other_nodes();
    record.set_stage(MigrationRecord::STAGE_COPY);
    record.set_scan_id(record.epoch());
    LEVEE_CO_TRY(co_await context_.routing.publish(record));
  }

  const StoreRoutePtr route = context_.routing.latest();
  record = route->record;
  if (record.stage() != MigrationRecord::STAGE_COPY &&
      record.stage() != MigrationRecord::STAGE_VERIFY) {
    co_return Result<>();
  }

  if (scans_.state_of(record) == ScanRunner::State::kNotStarted) {
    co_await scans_.stop();
    LEVEE_CO_TRY(co_await check_both_stores(*route));
    scans_.start(route, std::exchange(retries_stuck_, false));
  } else if (scans_.state_of(record) == ScanRunner::State::kDone) {
    record.set_verified(record.stage() == MigrationRecord::STAGE_VERIFY);
    record.set_stage(MigrationRecord::STAGE_IDLE);
    co_return co_await context_.routing.publish(std::move(record));
  }
  co_return Result<>();
}

Task<> Coordinator::keep_repairing() {
  const std::stop_token stop = scope_.token();

  for (std::size_t round = 0; !stop.stop_requested(); ++round) {
    const bool is_thorough = round % kRoundsBetweenThoroughOnes == 0;
    const StoreRoutePtr route = context_.routing.latest();
    repairing_problem_ = is_in_charge(*route)
                             ? problem_of(co_await repair_round(*route, is_thorough))
                             : std::nullopt;

    if (is_thorough || !dropping_problem_) {
      co_await finish_dropping();
    }
    co_await context_.clock.sleep(kPollEvery, stop);
  }
}

Task<Result<>> Coordinator::repair_round(const StoreRoute& route, bool is_thorough) {
  LEVEE_CO_TRY(co_await status());  // For the metrics.

  // The replay after an outage may be long, and the status must not tell of the outage meanwhile.
  const Result<> stores = co_await check_both_stores(route);
  if (std::exchange(is_store_down_, !stores) && stores) {
    repairing_problem_.reset();
  }
  LEVEE_CO_TRY(stores);

  if (!is_thorough) {
    co_return co_await context_.repairer.replay_missed(route, scope_.token());
  }
  co_return co_await context_.repairer.replay_all(route, scope_.token());
}

}  // namespace levee::migration
