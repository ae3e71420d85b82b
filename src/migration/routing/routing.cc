#include "migration/routing/routing.h"

#include <spdlog/spdlog.h>

#include "migration/routing/record.h"

namespace levee::migration {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr auto kConfirmEvery = std::chrono::milliseconds(500);
constexpr int kMaxMoves = 100;

std::int64_t epoch_after(std::int64_t epoch, Time now) {
  return std::max(epoch + 1, now.time_since_epoch().count());
}

// A store that an earlier migration of this history gave up is only behind, and a copy catches it
// up. Anything else in a store would be mixed in, and then removed by a repair.
Task<Result<>> check_target(Store& target, const Record& theirs, const Record& ours) {
  const bool is_given_up = theirs.is_in_target() != theirs.truth_is_target();
  if (is_given_up && theirs.lineage() == ours.lineage()) {
    co_return Result<>();
  }

  const bool is_unclaimed = theirs.stage() == Record::STAGE_NONE ||
                            (is_given_up && theirs.source_url() == ours.source_url());
  if (!is_unclaimed || !LEVEE_CO_TRY(co_await target.channels("", 1)).empty()) {
    co_return fail(Code::kFailedPrecondition, "{} is already in use: migrate to an empty store",
                   ours.target_url());
  }
  co_return Result<>();
}

}  // namespace

Result<> Routing::start(const std::string& url, std::function<void()> on_new_truth) {
  on_new_truth_ = std::move(on_new_truth);
  Store* store = LEVEE_TRY(block_on(loop_, store_at(url, IfMissing::kCreate)));
  route_ = std::make_shared<const Route>(Route{.truth_url = url, .truth = store});

  // A cluster that is down now may come back.
  const Result<RoutePtr> route = block_on(loop_, refresh());
  if (!route && route.error().code != Code::kUnavailable) {
    return Failure(route.error());
  }

  scope_.spawn(loop_, keep_confirming());
  scope_.spawn(loop_, keep_reaching_mirror());
  return {};
}

RoutePtr Routing::fresh() const {
  RoutePtr route = latest();
  const bool is_good =
      route->good_until == SteadyClock::time_point::max() || SteadyClock::now() < route->good_until;
  return is_good ? route : nullptr;
}

Task<Result<RoutePtr>> Routing::confirmed() {
  if (RoutePtr route = fresh()) {
    co_return route;
  }

  Result<RoutePtr> route = co_await reread();
  if (!route) {
    route.error().code = Code::kUnavailable;
  }
  co_return route;
}

// The read starts after the caller arrived, so its answer is good for that caller however long it
// took.
Task<Result<RoutePtr>> Routing::refresh() {
  co_return co_await refreshes_.get("", Duration(0), [this] { return read_route(); });
}

Task<Result<RoutePtr>> Routing::read_route() {
  const Semaphore::Permit turn = co_await turn_.acquire();
  const SteadyClock::time_point asked = SteadyClock::now();
  Route route = *latest();

  for (int moves = 0; moves < kMaxMoves; ++moves) {
    // Just after the truth has changed sides, its own copy of the record is the older one.
    const Record found = LEVEE_CO_TRY(co_await read_record(*route.truth));
    if (found.epoch() > route.record.epoch()) {
      route.mirror = found.id() == route.record.id() ? route.mirror : nullptr;
      route.record = found;
    }

    if (route.record.is_in_target() == route.record.truth_is_target()) {
      route.good_until = route.truth->is_shared() ? asked + kLease : SteadyClock::time_point::max();
      install(std::move(route));
      co_return latest();
    }

    const bool side = route.record.truth_is_target();
    Store* other = route.mirror ? route.mirror : LEVEE_CO_TRY(co_await reach(route.record, side));
    route.mirror = std::exchange(route.truth, other);
    route.truth_url = url_of(route.record, side);
    route.record.set_is_in_target(side);
  }
  co_return fail(Code::kFailedPrecondition, "the stores' migration records lead in a circle");
}

void Routing::install(Route route) {
  if (!route.is_migrating()) {
    route.mirror = nullptr;
  }

  const RoutePtr previous = route_.exchange(std::make_shared<const Route>(std::move(route)));
  if (previous->truth != latest()->truth) {
    spdlog::info("messages have moved from {} to {}", previous->truth_url, latest()->truth_url);
    on_new_truth_();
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

// A URL can mean another store here than it did to the coordinator, so this checks that it doesn't.
Task<Result<Store*>> Routing::reach(Record record, bool target) {
  const std::string& url = url_of(record, target);
  const Result<Store*> store = co_await store_at(url, IfMissing::kFail);
  if (!store) {
    co_return fail(store.error().code, "a migration has moved messages to or from {}, and {}", url,
                   store.error().message);
  }

  if (LEVEE_CO_TRY(co_await read_record(**store)).lineage() != record.lineage()) {
    co_return fail(Code::kFailedPrecondition,
                   "a migration has moved messages to or from {}, but the store there is another",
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

Task<> Routing::reach_mirror() {
  const RoutePtr seen = latest();
  if (!seen->is_migrating() || seen->mirror != nullptr) {
    co_return;
  }
  const Result<Store*> mirror = co_await reach(seen->record, !seen->record.truth_is_target());

  const Semaphore::Permit turn = co_await turn_.acquire();
  Route route = *latest();
  if (mirror && route.record.id() == seen->record.id() && route.truth == seen->truth) {
    route.mirror = *mirror;
    install(std::move(route));
  }
}

Task<> Routing::keep_reaching_mirror() {
  for (const std::stop_token stop = scope_.token(); !stop.stop_requested();) {
    co_await reach_mirror();
    co_await clock_.sleep(kConfirmEvery, stop);
  }
}

Task<Result<>> Routing::begin(Record record) {
  const RoutePtr route = LEVEE_CO_TRY(co_await confirmed());
  Store* target = LEVEE_CO_TRY(co_await store_at(record.target_url(), IfMissing::kCreate));
  const Record theirs = LEVEE_CO_TRY(co_await read_record(*target));

  record.set_epoch(epoch_after(std::max(route->record.epoch(), theirs.epoch()), clock_.now()));
  record.set_id(record.epoch());
  record.set_lineage(route->record.lineage() != 0 ? route->record.lineage() : record.id());
  record.set_source_url(route->truth_url);
  LEVEE_CO_TRY(co_await check_target(*target, theirs, record));

  // Two URLs can name one store. A blank record that shows up in the source gives that away.
  Record probe;
  probe.set_epoch(record.epoch() - 1);
  if (theirs.stage() == Record::STAGE_NONE) {
    LEVEE_CO_TRY(co_await write_record(*target, probe, false));
    if (LEVEE_CO_TRY(co_await read_record(*route->truth)).epoch() == probe.epoch()) {
      co_return fail(Code::kFailedPrecondition, "{} is the store that is being served",
                     record.target_url());
    }
  }

  LEVEE_CO_TRY(co_await write_record(*target, record, true));
  const Result<> written = co_await write_record(*route->truth, record, false);
  LEVEE_CO_TRY(co_await refresh());

  const Semaphore::Permit turn = co_await turn_.acquire();
  if (Route begun = *latest(); begun.record.id() == record.id()) {
    begun.mirror = target;
    install(std::move(begun));
  }
  co_return written;
}

Task<Result<>> Routing::publish(Record record) {
  const RoutePtr route = LEVEE_CO_TRY(co_await refresh());
  if (route->record.epoch() != record.epoch()) {
    co_return fail(Code::kFailedPrecondition, "the migration has changed meanwhile: try again");
  }

  const bool side = route->record.truth_is_target();
  record.set_epoch(epoch_after(record.epoch(), clock_.now()));
  const Result<> written = co_await write_record(*route->truth, record, side);

  // The mirror's copy only saves a node that starts there from asking a store that may be gone.
  if (written && route->mirror != nullptr && record.truth_is_target() != side) {
    std::ignore = co_await write_record(*route->mirror, record, !side);
  }

  if (const Result<RoutePtr> next = co_await refresh(); !next) {
    Route doubtful = *latest();
    doubtful.good_until = {};
    install(std::move(doubtful));
    co_return fail(Code::kUnknown, "{}", next.error().message);
  }
  co_return written;
}

Task<> Routing::let_every_node_learn() {
  const RoutePtr route = latest();
  if (route->truth->is_shared() ||
      (route->mirror != nullptr && route->mirror->is_shared() && route->record.needs_both())) {
    co_await clock_.sleep(kLease + kConfirmEvery / 5);
  }
}

}  // namespace levee::migration
