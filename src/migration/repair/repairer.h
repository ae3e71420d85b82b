#pragma once

#include "base/metrics.h"
#include "levee/v1/migration.pb.h"
#include "migration/repair/erasure_filter.h"
#include "migration/repair/journal.h"

namespace levee::migration {

// Brings the secondary up to date from a migration's journal. The route's secondary must be open,
// except for `report` and `clear`.
class Repairer {
 public:
  Repairer(Journal& journal, const ErasureFilter& erasures, Clock& clock, Metrics& metrics);

  // Applies to the secondary the writes that it missed.
  Task<Result<>> replay_missed(const StoreRoute& route, std::stop_token stop);

  // As `replay_missed`, and also replays the intents: writes that are on their way to the
  // secondary, or were when their node died. Afterwards the secondary has every write that had been
  // acknowledged before the call. `backwards` replays the secondary's journal instead, from when
  // that store was the primary.
  Task<Result<>> replay_all(const StoreRoute& route, std::stop_token stop, bool backwards = false);

  // Erases the mismatches that no longer exist. With `repairs`, it repairs them first.
  Task<Result<>> review_mismatches(const StoreRoute& route, bool repairs, std::stop_token stop);

  // As Migrator::settle_journal.
  Task<Result<>> settle(const StoreRoute& route, std::stop_token stop);

  // Fills in what is open, and brings the metrics up to date.
  Task<Result<>> report(const StoreRoute& route, v1::MigrationStatus& status);

  // Empties the journal of a migration that has ended.
  Task<Result<>> clear(const StoreRoute& route, std::stop_token stop);

 private:
  Task<Result<>> replay_section(Journal::Section section, Store& to, std::stop_token stop);
  Task<Result<bool>> review(const StoreRoute& route, const v1::WrittenKeys& mismatch, bool repairs);

  Journal& journal_;
  const ErasureFilter& erasures_;
  Clock& clock_;
  Gauge& missed_open_;
  Gauge& mismatches_open_;
  Counter& repaired_;
};

}  // namespace levee::migration
