#pragma once

#include "base/metrics.h"
#include "levee/v1/migration.pb.h"
#include "migration/repair/journal.h"

namespace levee::migration {

// Works off what a migration's journal holds. The route must have its mirror, except for `report`.
class Mender {
 public:
  Mender(Journal& journal, Clock& clock, Metrics& metrics);

  // Gives the mirror the writes that it missed.
  Task<Result<>> replay_missed(const Route& route, std::stop_token stop);

  // The same, and also those that are on their way to it, or were when their node died. Afterwards
  // the mirror has every write that had been acknowledged before. `backwards` replays the mirror's
  // journal instead, from when it was the truth.
  Task<Result<>> replay_all(const Route& route, std::stop_token stop, bool backwards = false);

  // Strikes off the mismatches that have gone, after repairing them if that is asked for.
  Task<Result<>> review_mismatches(const Route& route, bool repairs, std::stop_token stop);

  // Fills in what is open, and brings the metrics up to date.
  Task<Result<>> report(const Route& route, v1::MigrationStatus& status);

  // Empties the shelves of a migration that has ended.
  Task<Result<>> clear(const Route& route, std::stop_token stop);

 private:
  Task<Result<bool>> review(const Route& route, const v1::Footprint& mismatch, bool repairs);

  Journal& journal_;
  Clock& clock_;
  Gauge& missed_open_;
  Gauge& mismatches_open_;
  Counter& repaired_;
};

}  // namespace levee::migration
