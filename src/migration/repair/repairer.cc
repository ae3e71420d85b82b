#include "migration/repair/repairer.h"

#include "migration/repair/written_keys.h"

namespace levee::migration {
namespace {

constexpr int kMismatchesShown = 20;

Task<Result<bool>> replay(Store& from, Store& to, const v1::Footprint& footprint, Shelf shelf) {
  LEVEE_CO_TRY(co_await catch_up(from, to, footprint));
  co_return shelf != Shelf::kIntents;  // Its node may be writing that slot again just now.
}

Task<Result<>> replay_shelf(Journal& journal, Journal::Place place, Store& to,
                            std::stop_token stop) {
  const auto settle = [place, &to](const v1::Footprint& footprint) {
    return replay(place.store, to, footprint, place.shelf);
  };
  return journal.work_through(place, settle, std::move(stop));
}

Task<Result<bool>> strike_off(const v1::Footprint& /*footprint*/) {
  co_return true;
}

void show_mismatch(const v1::Footprint& footprint, v1::MigrationStatus& status) {
  auto& shown = *status.mutable_first_mismatches();
  if (shown.empty() || shown.rbegin()->channel_id() != footprint.channel()) {
    if (shown.size() == kMismatchesShown) {
      return;
    }
    shown.Add()->set_channel_id(footprint.channel());
  }
  if (shown.rbegin()->ids_size() < kMismatchesShown) {
    shown.rbegin()->mutable_ids()->MergeFrom(footprint.ids());
  }
}

}  // namespace

Mender::Mender(Journal& journal, Clock& clock, Metrics& metrics)
    : journal_(journal),
      clock_(clock),
      missed_open_(metrics.gauge("levee_migration_missed_writes", "Missed writes not yet mended.")),
      mismatches_open_(metrics.gauge("levee_migration_mismatches", "Mismatches not yet mended.")),
      repaired_(metrics.counter("levee_migration_repaired_total", "Mismatches repaired.")) {}

Task<Result<>> Mender::replay_missed(const Route& route, std::stop_token stop) {
  return replay_shelf(journal_, {*route.truth, route.record.id(), Shelf::kMissed}, *route.mirror,
                      std::move(stop));
}

Task<Result<>> Mender::replay_all(const Route& route, std::stop_token stop, bool backwards) {
  Store& from = backwards ? *route.mirror : *route.truth;
  Store& to = backwards ? *route.truth : *route.mirror;

  // In this order, because a write goes from the first shelf to the second.
  for (const Shelf shelf : {Shelf::kIntents, Shelf::kMissed}) {
    LEVEE_CO_TRY(co_await replay_shelf(journal_, {from, route.record.id(), shelf}, to, stop));
  }
  co_return Result<>();
}

Task<Result<>> Mender::review_mismatches(const Route& route, bool repairs, std::stop_token stop) {
  const auto settle = [this, &route, repairs](const v1::Footprint& mismatch) {
    return review(route, mismatch, repairs);
  };
  return journal_.work_through({*route.truth, route.record.id(), Shelf::kMismatches}, settle,
                               std::move(stop));
}

Task<Result<bool>> Mender::review(const Route& route, const v1::Footprint& mismatch, bool repairs) {
  const auto compare = [&] {
    return difference(*route.truth, *route.mirror, mismatch, clock_.now());
  };

  const std::optional<v1::Footprint> differing = LEVEE_CO_TRY(co_await compare());
  if (!differing || !repairs) {
    co_return !differing;
  }

  LEVEE_CO_TRY(co_await repair(*route.truth, *route.mirror, *differing, clock_.now()));
  const bool is_repaired = !LEVEE_CO_TRY(co_await compare());
  repaired_.Increment(is_repaired ? 1 : 0);
  co_return is_repaired;
}

Task<Result<>> Mender::report(const Route& route, v1::MigrationStatus& status) {
  const std::int64_t id = route.record.id();
  const auto missed = LEVEE_CO_TRY(co_await journal_.list({*route.truth, id, Shelf::kMissed}));
  const auto mismatches =
      LEVEE_CO_TRY(co_await journal_.list({*route.truth, id, Shelf::kMismatches}));

  status.set_missed_writes(missed.size());
  status.set_mismatches(mismatches.size());
  status.set_repaired(repaired_.Value());
  for (const v1::Footprints& mismatch : mismatches) {
    show_mismatch(mismatch.channels(0), status);
  }

  missed_open_.Set(missed.size());
  mismatches_open_.Set(mismatches.size());
  co_return Result<>();
}

Task<Result<>> Mender::clear(const Route& route, std::stop_token stop) {
  missed_open_.Set(0);
  mismatches_open_.Set(0);
  for (const Shelf shelf : {Shelf::kIntents, Shelf::kMissed, Shelf::kMismatches}) {
    LEVEE_CO_TRY(
        co_await journal_.work_through({*route.truth, route.record.id(), shelf}, strike_off, stop));
  }
  co_return Result<>();
}

}  // namespace levee::migration
