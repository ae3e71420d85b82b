#pragma once

#include <span>
#include <string>
#include <vector>

#include "queue/erased.h"
#include "queue/round/round_state.h"

// The steps of an account's erasure, in their order. Each leaves the records consistent, and may be
// taken twice. The caller finds the keys in a snapshot, so that no round has to scan past the
// tombstones of the earlier steps.
namespace levee::queue {

// The ranges of the account's data, in the order in which their keys can be erased.
std::vector<kv::KeyRange> ranges_to_erase(const std::string& account);

// Pauses the account and gives it a `max_backlog` of 0, and erases those records with all that is
// derived from them. It leaves any that a newer job or schedule still needs.
ErasedJobs erase_records(RoundState& round, const std::string& account,
                         std::span<const std::string> record_keys);

// A token bucket doesn't know its timer, so all of a database's timers must be searched for these.
bool lists_token_bucket_of(const kv::KeyValue& timer, const std::string& account);
void erase_from_timers(RoundState& round, const std::string& account,
                       std::span<const std::string> timer_keys);

// In the default tier, for an account that was seen there without any data. Returns false, and
// changes nothing, if it has begun to move or has got data since.
bool remove_empty_account(RoundState& round, const std::string& account);

}  // namespace levee::queue
