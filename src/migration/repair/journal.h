#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "base/clock.h"
#include "migration/routing/routing.h"

namespace levee::migration {

// The footprints that a migration keeps in the store that is the truth.
enum class Shelf {
  // Written before each write, in case the node dies between the two stores. A slot is reused once
  // its write is in both, so these are few, and none is ever erased while the migration runs.
  kIntents,

  kMissed,      // Writes that the mirror didn't take.
  kMismatches,  // Where a comparison found the stores to differ.
};

// In the order of Shelf. The migration's ID follows.
inline constexpr std::array<std::string_view, 3> kShelfPrefixes = {"intents-", "missed-",
                                                                   "mismatches-"};

// Reads and writes a migration's shelves. Any loop may call it.
class Journal {
 public:
  static constexpr std::size_t kMaxCounted = 10'000;

  // A shelf of one migration, in one of its stores.
  struct Place {
    Store& store;
    std::int64_t migration;
    Shelf shelf;
  };

  // Deals with a footprint, and says whether it can be struck off.
  using Settle = std::function<Task<Result<bool>>(const v1::Footprint&)>;

  explicit Journal(Clock& clock);

  // Gives the slot, to be freed once the write is in the mirror or noted as missed.
  Task<Result<std::size_t>> note_intent(const Route& route, const v1::Footprints& footprints);
  void free_slot(std::size_t slot);

  Task<Result<>> note_missed(const Route& route, const v1::Footprints& footprints);

  // The same mismatch found twice is noted once.
  Task<Result<>> note_mismatch(const Route& route, const v1::Footprint& footprint);

  // Goes once through the shelf, and erases what is settled.
  Task<Result<>> work_through(Place place, Settle settle, std::stop_token stop = {});

  // The shelf's first entries, up to kMaxCounted.
  Task<Result<std::vector<v1::Footprints>>> list(Place place);

 private:
  Task<Result<>> keep(Place place, std::span<const messages::Note> notes);
  Time next_stamp();

  Clock& clock_;
  const std::uint64_t instance_;  // So that no later run overwrites what this one leaves.
  std::atomic<std::uint64_t> missed_ = 0;

  std::mutex mutex_;
  Time last_stamp_;
  std::size_t slots_ = 0;
  std::vector<std::size_t> free_slots_;
};

}  // namespace levee::migration
