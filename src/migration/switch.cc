#include "migration/switch.h"

#include <spdlog/spdlog.h>

#include "migration/copy/store_work.h"

namespace levee::migration {
namespace {

// Repairs what can be repaired now, and fails if anything is left.
Task<Result<>> require_agreement(const Context& context, const std::stop_token& stop) {
  const StoreRoutePtr route = LEVEE_CO_TRY(co_await context.routing.confirmed());

  Result<> repaired = co_await check_both_stores(*route);
  if (repaired) {
    repaired = co_await context.repairer.replay_all(*route, stop);
  }
  if (repaired) {
    repaired = co_await context.repairer.review_mismatches(*route, /*repairs=*/false, stop);
  }

  v1::MigrationStatus open;
  LEVEE_CO_TRY(co_await context.repairer.report(*route, open));
  if (!repaired) {
    co_return fail(Code::kFailedPrecondition,
                   "can't change stores now, with {} missed writes open: {}", open.missed_writes(),
                   repaired.error().message);
  }
  if (open.mismatches() > 0) {
    co_return fail(
        Code::kFailedPrecondition,
        "can't change stores with {} mismatches open: `levee migrate verify --repair` repairs them",
        open.mismatches());
  }
  co_return Result<>();
}

}  // namespace

Task<Result<>> switch_primary(const Context& context, std::stop_token stop) {
  Routing& routing = context.routing;
  LEVEE_CO_TRY(co_await require_agreement(context, stop));

  MigrationRecord record = routing.latest()->record;
  record.set_needs_both(true);
  LEVEE_CO_TRY(co_await routing.publish(record));
  co_await routing.wait_for_other_nodes();

  // No write can be missed from here on, so what this replays is the last of them.
  LEVEE_CO_TRY(co_await require_agreement(context, stop));

  record = routing.latest()->record;
  record.set_primary_is_target(!record.primary_is_target());
  LEVEE_CO_TRY(co_await routing.publish(record));
  co_return co_await leave_switch(context, stop);
}

Task<Result<>> leave_switch(const Context& context, std::stop_token stop) {
  if (!LEVEE_CO_TRY(co_await context.routing.confirmed())->record.needs_both()) {
    co_return Result<>();
  }
  co_await context.routing.wait_for_other_nodes();

  // These are writes that failed halfway, and were never acknowledged. If they can't be replayed,
  // the switch ends all the same: otherwise every write would be refused until the other store is
  // back.
  const StoreRoutePtr route = context.routing.latest();
  Result<> replayed = co_await check_both_stores(*route);
  if (replayed) {
    replayed = co_await context.repairer.replay_all(*route, stop, /*backwards=*/true);
  }
  if (!replayed) {
    spdlog::warn("the stores may differ in writes that failed: {}", replayed.error().message);
  }

  MigrationRecord record = route->record;
  record.set_needs_both(false);
  co_return co_await context.routing.publish(std::move(record));
}

}  // namespace levee::migration
