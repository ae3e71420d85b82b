#include "migration/migrator.h"

namespace levee::migration {

Migrator::Migrator(Options options, Loops& loops, Clock& clock, Metrics& metrics)
    : options_(std::move(options)),
      loops_(loops),
      clock_(clock),
      metrics_(metrics),
      routing_(options_.open_store, loops.at(0), clock),
      journal_(clock),
      comparer_(journal_, clock, metrics),
      mender_(journal_, clock, metrics),
      store_(routing_, journal_, comparer_, clock, metrics) {}

Result<> Migrator::start(std::function<void()> on_new_truth) {
  LEVEE_TRY(routing_.start(options_.url, std::move(on_new_truth)));

  if (options_.coordinates) {
    Context context{
        .node_id = options_.node_id,
        .checkpoint_file = options_.checkpoint_file,
        .routing = routing_,
        .store = store_,
        .old_stores = *options_.old_stores,
        .comparer = comparer_,
        .mender = mender_,
        .loops = loops_,
        .clock = clock_,
    };
    coordinator_ = std::make_unique<Coordinator>(std::move(context), metrics_);
  }
  return {};
}

messages::MessageStore* Migrator::sole_store() const {
  const RoutePtr route = routing_.fresh();
  return route && !route->is_migrating() && !route->truth->is_shared() ? route->truth : nullptr;
}

std::optional<int> Migrator::coordinator_id() const {
  const RoutePtr route = routing_.latest();
  std::error_code ignored;
  const bool coordinates = route->is_migrating() && (!route->truth->is_shared() ||
                                                     exists(options_.checkpoint_file, ignored));
  return coordinates ? std::optional(route->record.coordinator()) : std::nullopt;
}

void Migrator::stop() {
  coordinator_.reset();
  store_.stop();
  routing_.stop();
}

}  // namespace levee::migration
