#pragma once

#include <optional>
#include <string>

#include "queue/round/round_state.h"

// Repairs the records that a kv::Damage names. All of an account's indexes and counts follow from
// its jobs and schedules. So whichever of its records is damaged, they are dropped and built again,
// and each job or schedule that can't be read is set aside. Only that account waits meanwhile.
// docs/queue.md has the steps.
namespace levee::queue {

// Needs a transaction of its own. Returns false if there is no repair for that kind of record.
bool begin_repair(RoundState& round, const std::string& damaged_key);

// Begins the repair of an account that has no pointers or timers, which saves the search for them.
void begin_repair_of_account_data(RoundState& round, const std::string& account);

// Does about `bytes` of one repair, in a transaction of its own. Returns false if no repair is
// under way. Any server may continue any repair.
bool continue_repair(RoundState& round, std::size_t bytes);

// The record that the directory implies for an account in that tier, unless it is moving. The
// account's limits are not known, so it is paused.
std::optional<AccountRecord> implied_record(kv::Reader& directory, const std::string& tier,
                                            const std::string& account);

// A step of a round: restores an account whose own record was unreadable, and begins its repair.
// The account stays unreadable if the record can't be restored yet.
void restore_account(RoundState& round, const std::string& account,
                     const std::optional<AccountRecord>& implied);

}  // namespace levee::queue
