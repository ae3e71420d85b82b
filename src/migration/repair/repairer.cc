#include "migration/repair/repairer.h"

#include "migration/repair/written_keys.h"

namespace levee::migration {
namespace {

constexpr int kMismatchesShown = 20;

// A side record that is younger than this may still be on its way to the secondary.
constexpr Duration kSecondaryLag = std::chrono::seconds(2);

Task<Result<bool>> replay(Store& from, Store& to, const v1::WrittenKeys& keys, EntryKind kind,
                          const ErasureFilter& erasures) {
  LEVEE_CO_TRY(co_await catch_up(from, to, keys, erasures));
  co_return kind != EntryKind::kIntents;  // Its node may be writing that slot again just now.
}

Task<Result<bool>> erase_unread(const v1::WrittenKeys& /*keys*/) {
  co_return true;
}

void show_mismatch(const v1::WrittenKeys& keys, v1::MigrationStatus& status) {
  auto& shown = *status.mutable_first_mismatches();
  if (shown.empty() || shown.rbegin()->channel_id() != keys.channel()) {
    if (shown.size() == kMismatchesShown) {
      return;
    }
    shown.Add()->set_channel_id(keys.channel());
  }
  if (shown.rbegin()->ids_size() < kMismatchesShown) {
    shown.rbegin()->mutable_ids()->MergeFrom(keys.ids());
  }
}

}  // namespace

Repairer::Repairer(Journal& journal, const ErasureFilter& erasures, Clock& clock, Metrics& metrics)
    : journal_(journal),
      erasures_(erasures),
      clock_(clock),
      missed_open_(
          metrics.gauge("levee_migration_missed_writes", "Missed writes not yet replayed.")),
      mismatches_open_(metrics.gauge("levee_migration_mismatches", "Mismatches not yet repaired.")),
      repaired_(metrics.counter("levee_migration_repaired_total", "Mismatches repaired.")) {}

Task<Result<>> Repairer::replay_section(Journal::Section section, Store& to, std::stop_token stop) {
  const auto handle = [this, section, &to](const v1::WrittenKeys& keys) {
    return replay(section.store, to, keys, section.kind, erasures_);
  };
  return journal_.process(section, handle, std::move(stop));
}

Task<Result<>> Repairer::replay_missed(const StoreRoute& route, std::stop_token stop) {
  return replay_section({*route.primary, route.record.id(), EntryKind::kMissed}, *route.secondary,
                        std::move(stop));
}

Task<Result<>> Repairer::replay_all(const StoreRoute& route, std::stop_token stop, bool backwards) {
  Store& from = backwards ? *route.secondary : *route.primary;
  Store& to = backwards ? *route.primary : *route.secondary;

  // Intents go first, because a write is recorded as an intent before it is recorded as missed.
  for (const EntryKind kind : {EntryKind::kIntents, EntryKind::kMissed}) {
    LEVEE_CO_TRY(co_await replay_section({from, route.record.id(), kind}, to, stop));
  }
  co_return Result<>();
}

Task<Result<>> Repairer::review_mismatches(const StoreRoute& route, bool repairs,
                                           std::stop_token stop) {
  const auto handle = [this, &route, repairs](const v1::WrittenKeys& mismatch) {
    return review(route, mismatch, repairs);
  };
  return journal_.process({*route.primary, route.record.id(), EntryKind::kMismatches}, handle,
                          std::move(stop));
}

Task<Result<bool>> Repairer::review(const StoreRoute& route, const v1::WrittenKeys& mismatch,
                                    bool repairs) {
  const auto compare = [&] {
    const Time now = clock_.now();
    return difference(*route.primary, *route.secondary, mismatch, erasures_, now - kSecondaryLag,
                      now);
  };

  const std::optional<v1::WrittenKeys> differing = LEVEE_CO_TRY(co_await compare());
  if (!differing || !repairs) {
    co_return !differing;
  }

  LEVEE_CO_TRY(
      co_await repair(*route.primary, *route.secondary, *differing, erasures_, clock_.now()));
  const bool is_repaired = !LEVEE_CO_TRY(co_await compare());
  repaired_.Increment(is_repaired ? 1 : 0);
  co_return is_repaired;
}

Task<Result<>> Repairer::settle(const StoreRoute& route, std::stop_token stop) {
  const std::int64_t id = route.record.id();
  const std::size_t retired = LEVEE_CO_TRY(co_await journal_.retire_slots(stop));
  LEVEE_CO_TRY(co_await replay_all(route, stop));

  // The secondary has a journal from when it was the primary. It has missed writes only if the
  // switch couldn't replay them.
  LEVEE_CO_TRY(
      co_await replay_section({*route.secondary, id, EntryKind::kMissed}, *route.primary, stop));
  for (Store* const store : {route.primary, route.secondary}) {
    LEVEE_CO_TRY(co_await journal_.erase_intents(*store, id, retired));
  }
  co_return co_await review_mismatches(route, /*repairs=*/false, stop);
}

Task<Result<>> Repairer::report(const StoreRoute& route, v1::MigrationStatus& status) {
  const std::int64_t id = route.record.id();
  const auto missed =
      LEVEE_CO_TRY(co_await journal_.list({*route.primary, id, EntryKind::kMissed}));
  const auto mismatches =
      LEVEE_CO_TRY(co_await journal_.list({*route.primary, id, EntryKind::kMismatches}));

  status.set_missed_writes(missed.size());
  status.set_mismatches(mismatches.size());
  status.set_repaired(repaired_.Value());
  for (const v1::JournalEntry& mismatch : mismatches) {
    show_mismatch(mismatch.channels(0), status);
  }

  missed_open_.Set(missed.size());
  mismatches_open_.Set(mismatches.size());
  co_return Result<>();
}

Task<Result<>> Repairer::clear(const StoreRoute& route, std::stop_token stop) {
  missed_open_.Set(0);
  mismatches_open_.Set(0);
  for (const EntryKind kind : {EntryKind::kIntents, EntryKind::kMissed, EntryKind::kMismatches}) {
    LEVEE_CO_TRY(
        co_await journal_.process({*route.primary, route.record.id(), kind}, erase_unread, stop));
  }
  co_return Result<>();
}

}  // namespace levee::migration
