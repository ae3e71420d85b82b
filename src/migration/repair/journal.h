#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "base/clock.h"
#include "migration/routing/routing.h"

namespace levee::migration {

// The kinds of entry in a migration's journal. Each kind has a namespace of notes to itself.
enum class EntryKind {
  // A write's keys, journalled before the write in case the node dies between the two stores. An
  // intent's key holds a slot number, which is reused once the write is in both stores. So intents
  // are few. While the migration runs, one is erased only if its slot will never be used again.
  kIntents,

  kMissed,      // Writes that the secondary didn't take.
  kMismatches,  // Where a comparison found the stores to differ.
};

// The start of each namespace's name, in the order of EntryKind. The migration's ID follows.
inline constexpr std::array<std::string_view, 3> kJournalNamespacePrefixes = {"intents-", "missed-",
                                                                              "mismatches-"};

// A migration's journal of WrittenKeys, which it keeps in the primary store. Any loop may call it.
class Journal {
 public:
  static constexpr std::size_t kMaxCounted = 10'000;

  // One migration's entries of one kind, in one of its stores.
  struct Section {
    Store& store;
    std::int64_t migration_id;
    EntryKind kind;
  };

  // Handles one channel's keys from an entry, and says whether they can be erased.
  using Handler = std::function<Task<Result<bool>>(const v1::WrittenKeys&)>;

  explicit Journal(Clock& clock);

  // Gives the intent's slot. Free it once the write is in the secondary, or is recorded as missed.
  Task<Result<std::size_t>> record_intent(const StoreRoute& route, const v1::JournalEntry& entry);
  void free_slot(std::size_t slot);

  // Gives the slot up for good, so that its write is replayed from the intent.
  void abandon_slot(std::size_t slot);

  // Takes every slot so far out of use, waits until their writes have ended, and returns how many
  // they are.
  Task<Result<std::size_t>> retire_slots(std::stop_token stop);

  // Erases the intents in that many retired slots, and in a store that isn't shared also those of
  // earlier runs. Replay them first.
  Task<Result<>> erase_intents(Store& store, std::int64_t migration_id, std::size_t retired_slots);

  Task<Result<>> record_missed(const StoreRoute& route, const v1::JournalEntry& entry);

  // The same mismatch found twice is recorded once.
  Task<Result<>> record_mismatch(const StoreRoute& route, const v1::WrittenKeys& keys);

  // Passes each of the section's entries to `handle` once, and erases those that it has finished
  // with.
  Task<Result<>> process(Section section, Handler handle, std::stop_token stop = {});

  // The section's first entries, up to kMaxCounted.
  Task<Result<std::vector<v1::JournalEntry>>> list(Section section);

 private:
  Task<Result<>> write(Section section, std::span<const messages::Note> notes);
  Time next_stamp();
  bool has_busy_slot_below(std::size_t end);

  Clock& clock_;
  const std::uint64_t instance_;  // So that no later run overwrites what this one leaves.
  std::atomic<std::uint64_t> missed_ = 0;

  std::mutex mutex_;
  Time last_stamp_;
  std::size_t slots_ = 0;
  std::size_t retired_slots_ = 0;  // The slots below this number.
  std::set<std::size_t> busy_slots_;
  std::vector<std::size_t> free_slots_;
};

}  // namespace levee::migration
