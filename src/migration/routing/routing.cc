#include "migration/routing/routing.h"

#include <spdlog/spdlog.h>

#include "messages/policy/policies.h"
#include "messages/spaces.h"
#include "migration/routing/record.h"

namespace levee::migration {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr auto kConfirmEvery = std::chrono::milliseconds(500);
constexpr int kMaxMoves = 100;

std::int64_t epoch_after(std::int64_t epoch, Time now) {
  return std::max(epoch + 1, now.time_since_epoch().count());
}

// A store may list no channel, and still have a purge, a policy or an unfinished channel. Each of
// those would act on the history that is moved in.
bool is_sign_of_use(const messages::ChannelWrites& writes) {
  const auto is_about_store = [](const messages::SideRecord& record) {
    return record.value && record.key.list.scope == messages::kPolicyChannel &&
           record.key != messages::uncounted_replies_record().key;
  };
  return writes.purge_before || std::ranges::any_of(writes.side, is_about_store);
}

Task<Result<bool>> is_empty_store(Store& store) {
  constexpr std::size_t kRecordsAtOnce = 256;
  if (!LEVEE_CO_TRY(co_await store.channels("", 1)).empty()) {
    co_return false;
  }

  const std::vector<messages::ScanRange> ranges = LEVEE_CO_TRY(co_await store.sweep_ranges());
  for (std::optional<messages::ScanRange> rest : ranges) {
    while (rest) {
      messages::ScanPage page = LEVEE_CO_TRY(co_await store.scan(*rest, kRecordsAtOnce));
      if (std::ranges::any_of(page.writes, is_sign_of_use)) {
        co_return false;
      }
      rest = std::move(page.rest);
    }
  }
  co_return true;
}

// A store that an earlier migration of this history gave up is only behind, and a copy catches it
// up. Anything else in a store would be mixed in, and then removed by a repair.
Task<Result<>> check_target(Store& target, const MigrationRecord& theirs,
                            const MigrationRecord& ours) {
  const bool is_given_up = theirs.is_in_target() != theirs.primary_is_target();
  if (is_given_up && theirs.lineage() == ours.lineage()) {
    co_return Result<>();
  }

  const bool is_unclaimed = theirs.stage() == MigrationRecord::STAGE_NONE ||
                            (is_given_up && theirs.source_url() == ours.source_url());
  if (!is_unclaimed || !LEVEE_CO_TRY(co_await is_empty_store(target))) {
    co_return fail(Code::kFailedPrecondition, "{} is already in use: migrate to an empty store",
                   ours.target_url());
  }
  co_return Result<>();
}

}  // namespace

Result<> Routing::start(const std::string& url, std::function<void()> on_new_primary) {
  on_new_primary_ = std::move(on_new_primary);
  Store* store = LEVEE_TRY(block_on(loop_, store_at(url, IfMissing::kCreate)));
  route_ = std::make_shared<const StoreRoute>(StoreRoute{.primary_url = url, .primary = store});

  // A cluster that is down now may come back.
  const Result<StoreRoutePtr> route = block_on(loop_, refresh());
  if (!route && route.error().code != Code::kUnavailable) {
    return Failure(route.error());
  }

  scope_.spawn(loop_, keep_confirming());
  scope_.spawn(loop_, keep_opening_secondary());
  return {};
}

StoreRoutePtr Routing::fresh() const {
  StoreRoutePtr route = latest();
  const bool is_good =
      route->good_until == SteadyClock::time_point::max() || SteadyClock::now() < route->good_until;
  return is_good ? route : nullptr;
}

Task<Result<StoreRoutePtr>> Routing::confirmed() {
  if (StoreRoutePtr route = fresh()) {
    co_return route;
  }

  Result<StoreRoutePtr> route = co_await reread();
  if (!route) {
    route.error().code = Code::kUnavailable;
  }
  co_return route;
}

// The read starts after the caller arrived, so its answer is good for that caller however long it
// took.
Task<Result<StoreRoutePtr>> Routing::refresh() {
  co_return co_await refreshes_.get("", Duration(0), [this] { return read_route(); });
}

Task<Result<StoreRoutePtr>> Routing::read_route() {
  const Semaphore::Permit turn = co_await turn_.acquire();
  const SteadyClock::time_point asked = SteadyClock::now();
  StoreRoute route = *latest();

  for (int moves = 0; moves < kMaxMoves; ++moves) {
    // Just after a switch, the new primary's own copy of the record is older than the one already
    // read.
    const MigrationRecord found = LEVEE_CO_TRY(co_await read_record(*route.primary));
    if (found.epoch() > route.record.epoch()) {
      route.secondary = found.id() == route.record.id() ? route.secondary : nullptr;
      route.record = found;
    }

    if (route.record.is_in_target() == route.record.primary_is_target()) {
      route.good_until =
          route.primary->is_shared() ? asked + kLease : SteadyClock::time_point::max();
      install(std::move(route));
      co_return latest();
    }

    const bool side = route.record.primary_is_target();
    Store* other =
        route.secondary ? route.secondary : LEVEE_CO_TRY(co_await open_checked(route.record, side));
    route.secondary = std::exchange(route.primary, other);
    route.primary_url = url_of(route.record, side);
    route.record.set_is_in_target(side);
  }
  co_return fail(Code::kFailedPrecondition, "the stores' migration records lead in a circle");
}

void Routing::install(StoreRoute route) {
  if (!route.is_migrating()) {
    route.secondary = nullptr;
  }

  const StoreRoutePtr previous =
      route_.exchange(std::make_shared<const StoreRoute>(std::move(route)));
  if (previous->primary != latest()->primary) {
    spdlog::info("messages have moved from {} to {}", previous->primary_url, latest()->primary_url);
    on_new_primary_();
  }
}

Task<Result<Store*>> Routing::store_at(std::string url, IfMissing if_missing) {
  if (!opened_.contains(url)) {
    Result<std::unique_ptr<Store>> store;
    co_await opener_.run([&] { store = open_(url, if_missing); });
    opened_.try_emplace(url, LEVEE_CO_TRY(std::move(store)));
  }
  co_return opened_.at(url).get();
}

// A URL can name a different store on this node than on the coordinator, so this checks the store's
// lineage.
Task<Result<Store*>> Routing::open_checked(MigrationRecord record, bool target) {
  const std::string& url = url_of(record, target);
  const Result<Store*> store = co_await store_at(url, IfMissing::kFail);
  if (!store) {
    co_return fail(store.error().code, "a migration has moved messages to or from {}, and {}", url,
                   store.error().message);
  }

  if (LEVEE_CO_TRY(co_await read_record(**store)).lineage() != record.lineage()) {
    co_return fail(Code::kFailedPrecondition,
                   "a migration has moved messages to or from {}, but that is now another store",
                   url);
  }
  co_return store;
}

Task<> Routing::keep_confirming() {
  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    if (latest()->good_until != SteadyClock::time_point::max()) {
      std::ignore = co_await refresh();  // A request that needs it will report the failure.
    }
    co_await clock_.sleep(kConfirmEvery, stop);
  }
}

Task<> Routing::open_secondary() {
  const StoreRoutePtr seen = latest();
  if (!seen->is_migrating() || seen->secondary != nullptr) {
    co_return;
  }
  const Result<Store*> secondary =
      co_await open_checked(seen->record, !seen->record.primary_is_target());

  const Semaphore::Permit turn = co_await turn_.acquire();
  StoreRoute route = *latest();
  if (secondary && route.record.id() == seen->record.id() && route.primary == seen->primary) {
    route.secondary = *secondary;
    install(std::move(route));
  }
}

Task<> Routing::keep_opening_secondary() {
  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    co_await open_secondary();
    co_await clock_.sleep(kConfirmEvery, stop);
  }
}

Task<Result<>> Routing::begin(MigrationRecord record) {
  const StoreRoutePtr route = LEVEE_CO_TRY(co_await confirmed());
  Store* target = LEVEE_CO_TRY(co_await store_at(record.target_url(), IfMissing::kCreate));
  const MigrationRecord theirs = LEVEE_CO_TRY(co_await read_record(*target));

  record.set_epoch(epoch_after(std::max(route->record.epoch(), theirs.epoch()), clock_.now()));
  record.set_id(record.epoch());
  record.set_lineage(route->record.lineage() != 0 ? route->record.lineage() : record.id());
  record.set_source_url(route->primary_url);
  LEVEE_CO_TRY(co_await check_target(*target, theirs, record));

  // Two URLs can name one store. To detect that, this writes a blank record to the target and looks
  // for it in the source.
  MigrationRecord probe;
  probe.set_epoch(record.epoch() - 1);
  if (theirs.stage() == MigrationRecord::STAGE_NONE) {
    LEVEE_CO_TRY(co_await write_record(*target, probe, false));
    if (LEVEE_CO_TRY(co_await read_record(*route->primary)).epoch() == probe.epoch()) {
      co_return fail(Code::kFailedPrecondition, "{} is the store that is being served",
                     record.target_url());
    }
  }

  LEVEE_CO_TRY(co_await write_record(*target, record, true));
  const Result<> written = co_await write_record(*route->primary, record, false);
  LEVEE_CO_TRY(co_await refresh());

  const Semaphore::Permit turn = co_await turn_.acquire();
  if (StoreRoute begun = *latest(); begun.record.id() == record.id()) {
    begun.secondary = target;
    install(std::move(begun));
  }
  co_return written;
}

Task<Result<>> Routing::publish(MigrationRecord record) {
  const StoreRoutePtr route = LEVEE_CO_TRY(co_await refresh());
  if (route->record.epoch() != record.epoch()) {
    co_return fail(Code::kFailedPrecondition, "the migration has changed meanwhile: try again");
  }

  const bool side = route->record.primary_is_target();
  record.set_epoch(epoch_after(record.epoch(), clock_.now()));
  const Result<> written = co_await write_record(*route->primary, record, side);

  // The secondary's copy only saves a node that starts there from asking a store that may be gone.
  if (written && route->secondary != nullptr && record.primary_is_target() != side) {
    std::ignore = co_await write_record(*route->secondary, record, !side);
  }

  if (const Result<StoreRoutePtr> next = co_await refresh(); !next) {
    StoreRoute expired = *latest();
    expired.good_until = {};
    install(std::move(expired));
    co_return fail(Code::kUnknown, "{}", next.error().message);
  }
  co_return written;
}

Task<> Routing::wait_for_other_nodes() {
  const StoreRoutePtr route = latest();
  if (route->primary->is_shared() ||
      (route->secondary != nullptr && route->secondary->is_shared() &&
       route->record.needs_both())) {
    co_await clock_.sleep(kLease + kConfirmEvery / 5);
  }
}

}  // namespace levee::migration
