#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queue/directory/directory.h"
#include "queue/round/round_state.h"

// The steps of a move, in their order. Each first checks the account's ownership and epoch, and
// does nothing unless the move is at that step. The epoch is a fencing token, so any server may
// take any step, twice, or late. `bytes` bounds the work of one step.
namespace levee::queue {

// A move inside one database needs only this, and then `index_some`.
void change_shard(RoundState& round, const Move& move);

// At the source: from now on the account's changed keys go into its dirty-key log.
void begin_copy_out(RoundState& round, const Move& move, std::size_t bytes);

// The state of a move at its target.
struct TargetState {
  AccountRecord record;
  std::int64_t departures = 0;  // How many accounts have ever left that database.
};

TargetState read_target_state(kv::Reader& target, const Move& move);

// At the target: prepares for the copy. The caller must have seen the move under way after it read
// `seen`. If any account has left the target since, this does nothing, because it may have been
// this account, on a later move.
void begin_copy_in(RoundState& round, const Move& move, const TargetState& seen);

// Some of the account's records, from one snapshot of the source.
struct CopyBatch {
  std::int64_t number = 0;
  kv::Transaction::Writes records;
  std::optional<std::string> cursor;  // Where the copy continues. If none, only changes remain.
  std::int64_t dirty_log_end = 0;     // It holds the changes up to this page of the dirty-key log.

  // Set on the last batch, which hands the account over.
  std::optional<AccountSettings> settings;
};

// The snapshot must be later than `seen`. None if the account is not being copied out by this move.
std::optional<CopyBatch> read_copy_batch(kv::Reader& source, const Move& move,
                                         const TargetState& seen, std::size_t bytes);

// At the target. Returns false if another batch came first.
bool apply_copy_batch(RoundState& round, const Move& move, const CopyBatch& batch);

// At the source, once the target has applied the batch: trims the dirty-key log. When only a few
// changes are left, this freezes the account.
void acknowledge_copy_batch(RoundState& round, const Move& move, const CopyBatch& batch);

// At the target: sets the pointers and the timers, which aren't copied. Returns true when done.
bool index_some(RoundState& round, const Move& move, std::size_t bytes);

// At the source, once the account has been handed over. Returns true when nothing is left.
bool erase_some(RoundState& round, const Move& move, std::size_t bytes);

}  // namespace levee::queue
