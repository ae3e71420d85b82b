#pragma once

#include <optional>
#include <string>

#include "queue/round/round_state.h"

// Repairs what a Damage has shown. All of an account's indexes and counts follow from its jobs, so
// whichever of its records is damaged, they are dropped and built again, and each job that can't
// be read is set aside. Only that account waits meanwhile. docs/queue.md has the steps.
namespace levee::queue {

// A transaction of its own. Returns false if there is no repair for that kind of record.
bool begin_repair(RoundState& round, const std::string& damaged_key);

// Begins the repair of an account that has no pointers or timers, which saves the search for them.
void begin_repair_of_account_data(RoundState& round, const std::string& account);

// A transaction of its own: does about `bytes` of one repair. Returns false if there was none. Any
// server may continue any repair.
bool continue_repair(RoundState& round, std::size_t bytes);

// The record that the directory implies for an account in that tier, if it is at rest there. The
// account's limits are not known, so it is paused.
std::optional<AccountRecord> implied_record(kv::Reader& directory, const std::string& tier,
                                            const std::string& account);

// A step, for an account whose own record was unreadable. Does nothing if it has to stay so.
void restore_account(RoundState& round, const std::string& account,
                     const std::optional<AccountRecord>& implied);

}  // namespace levee::queue
