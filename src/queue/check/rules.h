#pragma once

#include <cstdint>
#include <string_view>

#include "kv/kv.h"

// What the two halves of the Auditor share.
namespace levee::queue {

// The records that must agree. The first of each pair adds its amounts, and the second subtracts
// them.
namespace rule {
inline constexpr std::string_view kBundles = "waiting jobs and their key's bundles";
inline constexpr std::string_view kHeads = "a lane's first bundle and its key's record";
inline constexpr std::string_view kWaiting = "waiting jobs and their function's count";
inline constexpr std::string_view kLeased = "leased jobs and the slots in use";
inline constexpr std::string_view kDead = "dead jobs and their count";
inline constexpr std::string_view kDeadIndex = "dead jobs and their index";
inline constexpr std::string_view kTimers = "jobs and their timers";
inline constexpr std::string_view kParts = "the size of a job's part and its chunks";
inline constexpr std::string_view kDelayedCounts = "delayed jobs and their counts";
inline constexpr std::string_view kKeyTurns = "keys and their turns";
inline constexpr std::string_view kKeyTurnCount = "turns and their function's count";
inline constexpr std::string_view kFirstKeyTurn = "the first turn and its function's record";
inline constexpr std::string_view kPointers = "functions and their pointers";
inline constexpr std::string_view kBlocked = "blocked jobs and their function's count";
inline constexpr std::string_view kBacklog = "the functions' counts and their account's backlog";
inline constexpr std::string_view kDebounceIndex = "debounced jobs and their index";
inline constexpr std::string_view kEdges = "a job's count of prerequisites and its edges";
inline constexpr std::string_view kPrerequisites = "prerequisites and the edges that wait for them";
inline constexpr std::string_view kSchedules = "schedules and their count";
inline constexpr std::string_view kScheduleTasks = "schedules and their tasks";
inline constexpr std::string_view kTaskTimers = "tasks and their timers";
inline constexpr std::string_view kSharedSlots = "leased jobs and their slots of a shared limit";
inline constexpr std::string_view kSharedSum = "a shared limit's slots and their sum";
inline constexpr std::string_view kDirtyLog = "an account's record and its dirty-key log";
inline constexpr std::string_view kMembers = "the directory and a shard's accounts";
inline constexpr std::string_view kAccountCount = "the directory and a shard's count";
inline constexpr std::string_view kMoves = "the directory and the list of moves";
}  // namespace rule

inline void require(bool condition, const char* problem) {
  if (!condition) {
    throw kv::Abort(problem);
  }
}

inline void require_key(bool is_well_formed) {
  require(is_well_formed, "a key of the queue is damaged");
}

// Negates without overflow, since a damaged amount may be the lowest integer.
inline std::int64_t negated(std::int64_t amount) {
  return static_cast<std::int64_t>(-static_cast<std::uint64_t>(amount));
}

}  // namespace levee::queue
