#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queue/directory/directory.h"
#include "queue/round/round_state.h"

// The steps of a move, in their order. Each checks the account's record first, and does nothing
// unless its moment has come. So any server may take any step, twice, or late. `bytes` bounds the
// work of one.
namespace levee::queue {

// Inside one database this is the move, and `index_some` follows.
void change_shard(RoundState& round, const Move& move);

// At the source: from now on the account's changes go into its journal.
void begin_copy_out(RoundState& round, const Move& move, std::size_t bytes);

// How the move stands at its target.
struct TargetState {
  AccountRecord record;
  std::int64_t departures = 0;  // How many accounts have ever left that database.
};

TargetState read_target_state(kv::Reader& target, const Move& move);

// The move must have been seen under way after `seen` was read. If an account has left since, it
// may have been this one, on a later move, so this does nothing.
void begin_copy_in(RoundState& round, const Move& move, const TargetState& seen);

// Some of the account's records, from one snapshot of the source.
struct CopyBatch {
  std::int64_t number = 0;
  kv::Transaction::Writes records;
  std::optional<std::string> cursor;  // Where the copy goes on. Without one, only changes follow.
  std::int64_t dirty_log_end = 0;       // It holds the changes up to this page.

  // Set on the last parcel, which hands the account over.
  std::optional<AccountSettings> settings;
};

// The snapshot must be later than `seen`. None if the account is not leaving on this move.
std::optional<CopyBatch> read_copy_batch(kv::Reader& source, const Move& move, const TargetState& seen,
                           std::size_t bytes);

// Returns false if another parcel came first.
bool apply_copy_batch(RoundState& round, const Move& move, const CopyBatch& batch);

// At the source, once the parcel has landed. When only a few changes are left, this seals the
// account.
void acknowledge_copy_batch(RoundState& round, const Move& move, const CopyBatch& batch);

// At the target: sets the pointers and the timers, which aren't copied. Returns true when done.
bool index_some(RoundState& round, const Move& move, std::size_t bytes);

// At the source, once the account has been handed over. Returns true when nothing is left.
bool erase_some(RoundState& round, const Move& move, std::size_t bytes);

}  // namespace levee::queue
