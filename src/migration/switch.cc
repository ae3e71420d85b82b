#include "migration/switch.h"

#include <spdlog/spdlog.h>

#include "migration/copy/store_work.h"

namespace levee::migration {
namespace {

// Mends what can be mended now, and fails if anything is left.
Task<Result<>> require_agreement(const Context& context, const std::stop_token& stop) {
  const RoutePtr route = LEVEE_CO_TRY(co_await context.routing.confirmed());

  Result<> mended = co_await check_both_stores(*route);
  if (mended) {
    mended = co_await context.mender.replay_all(*route, stop);
  }
  if (mended) {
    mended = co_await context.mender.review_mismatches(*route, /*repairs=*/false, stop);
  }

  v1::MigrationStatus open;
  LEVEE_CO_TRY(co_await context.mender.report(*route, open));
  if (!mended) {
    co_return fail(Code::kFailedPrecondition,
                   "can't change stores now, with {} missed writes open: {}", open.missed_writes(),
                   mended.error().message);
  }
  if (open.mismatches() > 0) {
    co_return fail(
        Code::kFailedPrecondition,
        "can't change stores with {} mismatches open: `levee migrate verify --repair` mends them",
        open.mismatches());
  }
  co_return Result<>();
}

}  // namespace

Task<Result<>> switch_truth(const Context& context, std::stop_token stop) {
  Routing& routing = context.routing;
  LEVEE_CO_TRY(co_await require_agreement(context, stop));

  Record record = routing.latest()->record;
  record.set_needs_both(true);
  LEVEE_CO_TRY(co_await routing.publish(record));
  co_await routing.let_every_node_learn();

  // No write can be missed from here on, so what this replays is the last of them.
  LEVEE_CO_TRY(co_await require_agreement(context, stop));

  record = routing.latest()->record;
  record.set_truth_is_target(!record.truth_is_target());
  LEVEE_CO_TRY(co_await routing.publish(record));
  co_return co_await leave_switch(context, stop);
}

Task<Result<>> leave_switch(const Context& context, std::stop_token stop) {
  if (!LEVEE_CO_TRY(co_await context.routing.confirmed())->record.needs_both()) {
    co_return Result<>();
  }
  co_await context.routing.let_every_node_learn();

  // These are writes that failed halfway, and were never acknowledged. They aren't worth refusing
  // every write for until the other store is back.
  const RoutePtr route = context.routing.latest();
  Result<> replayed = co_await check_both_stores(*route);
  if (replayed) {
    replayed = co_await context.mender.replay_all(*route, stop, /*backwards=*/true);
  }
  if (!replayed) {
    spdlog::warn("the stores may differ in writes that failed: {}", replayed.error().message);
  }

  Record record = route->record;
  record.set_needs_both(false);
  co_return co_await context.routing.publish(std::move(record));
}

}  // namespace levee::migration
