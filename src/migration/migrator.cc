#include "migration/migrator.h"

#include "migration/copy/store_work.h"

namespace levee::migration {

Migrator::Migrator(Options options, Loops& loops, Clock& clock, Metrics& metrics)
    : options_(std::move(options)),
      loops_(loops),
      clock_(clock),
      metrics_(metrics),
      routing_(options_.open_store, loops.at(0), clock),
      erasures_(options_.policies),
      journal_(clock),
      comparer_(journal_, erasures_, clock, metrics),
      repairer_(journal_, erasures_, clock, metrics),
      store_(routing_, journal_, erasures_, comparer_, clock, metrics) {}

Result<> Migrator::start(std::function<void()> on_new_primary) {
  LEVEE_TRY(routing_.start(options_.url, std::move(on_new_primary)));

  if (options_.coordinates) {
    Context context{
        .node_id = options_.node_id,
        .checkpoint_file = options_.checkpoint_file,
        .routing = routing_,
        .store = store_,
        .old_stores = *options_.old_stores,
        .erasures = erasures_,
        .comparer = comparer_,
        .repairer = repairer_,
        .loops = loops_,
        .clock = clock_,
    };
    coordinator_ = std::make_unique<Coordinator>(std::move(context), metrics_);
  }
  return {};
}

messages::MessageStore* Migrator::sole_store() const {
  const StoreRoutePtr route = routing_.fresh();
  return route && !route->is_migrating() && !route->primary->is_shared() ? route->primary : nullptr;
}

Task<Result<>> Migrator::settle_journal(std::stop_token stop) {
  const StoreRoutePtr route = LEVEE_CO_TRY(co_await routing_.confirmed());
  if (!route->is_migrating()) {
    co_return Result<>();
  }
  if (route->record.needs_both()) {
    co_return fail(Code::kUnavailable, "messages are changing stores");
  }

  LEVEE_CO_TRY(co_await check_both_stores(*route));
  co_return co_await repairer_.settle(*route, std::move(stop));
}

std::optional<int> Migrator::coordinator_id() const {
  const StoreRoutePtr route = routing_.latest();
  std::error_code ignored;
  const bool coordinates = route->is_migrating() && (!route->primary->is_shared() ||
                                                     exists(options_.checkpoint_file, ignored));
  return coordinates ? std::optional(route->record.coordinator()) : std::nullopt;
}

void Migrator::stop() {
  coordinator_.reset();
  store_.stop();
  routing_.stop();
}

}  // namespace levee::migration
