#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kv/write_back_cache.h"
#include "queue/storage/records.h"

namespace levee::queue {

// What it takes to decide when a timer fires, and on which server.
struct TimerSummary {
  TimerId id;
  TimerKind kind = TimerKind::kExpiry;
  ShardId shard = 0;
  std::size_t size = 1;               // How much it lists, and what it has been charged.
  std::vector<std::string> accounts;  // The accounts of what it lists. One may be repeated.
};

// What one transaction did to the timers. A timer can be in both lists, and was then set first.
struct TimerChanges {
  std::vector<TimerSummary> set;
  std::vector<TimerId> erased;
};

// The first timers of a range.
struct TimerPage {
  std::vector<TimerSummary> timers;
  std::optional<TimerId> next;  // The timer to continue with. None if the range has ended.
};

// Sorts before every other timer of that time.
TimerId first_timer_at(Time time);

// Reads a few milliseconds' worth of the timers from `from` up to, but without, `until`. No writer
// conflicts with it. A damaged timer appears as an expiry for no account, and throws when it fires.
TimerPage read_timer_page(kv::Reader& reader, const TimerId& from, const TimerId& until);

// The database's index of what must happen at a later time, during one transaction.
//
// Timers of one kind for the same time share a record, even across shards. A round's leases are all
// in shards that its server schedules, so that server is the right one to fire the whole record.
// But a background record is for one account, because its tasks can be much work.
class Timers {
 public:
  using ShardOf = std::function<ShardId(const std::string& account)>;

  // Records are numbered from `first_number`, which must be random.
  Timers(kv::Transaction& transaction, std::uint64_t first_number, ShardOf shard_of);

  // The job's stage decides the timer's kind, so set the stage first.
  TimerId set(Time at, const JobRecord& job);
  void set(Time at, const KeyQueueName& key_queue);
  void clear(const TimerId& id, const JobName& job);
  bool lists(const TimerId& id, const JobName& job);

  // Only storage/tasks.h changes these, because a task's record must name its timer.
  TimerId set(Time at, const TaskName& task);
  void clear(const TimerId& id, const TaskName& task);
  bool lists(const TimerId& id, const TaskName& task);

  // Adds to the size of the background timer that this transaction has last set for that account
  // and time, if there is one. It then fires later among other accounts' timers. This isn't stored.
  void charge(const std::string& account, Time at, std::size_t work);

  // Removes timers, and returns what each was set for. One that doesn't exist is empty.
  std::vector<TimerRecord> take(std::span<const TimerId> ids);

  void save();

  // Call it after the last `save`.
  TimerChanges take_changes() { return std::move(changes_); }

 private:
  struct NewRecord {
    TimerId id;
    TimerRecord* record = nullptr;
    std::size_t size = 0;
    std::size_t charged = 0;
  };

  // What is set with an equal one of these shares records.
  struct Group {
    Time at;
    TimerKind kind;
    std::string account;  // Empty unless the kind is kBackground.

    auto operator<=>(const Group&) const = default;
  };

  template <class Name>
  void remove(const TimerId& id, std::vector<Name> TimerRecord::* list, const Name& name);

  const NewRecord& make_room(Time at, TimerKind kind, const std::string& account);

  kv::Transaction& transaction_;
  const ShardOf shard_of_;
  kv::WriteBackCache<TimerRecord> records_;
  std::uint64_t next_number_;

  // The records made since the last `save`. The last of each list is the one being filled.
  std::map<Group, std::vector<NewRecord>> new_records_;
  TimerChanges changes_;
};

}  // namespace levee::queue
