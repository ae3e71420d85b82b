#pragma once

#include <optional>
#include <string>

#include "kv/kv.h"
#include "queue/storage/records.h"
#include "queue/storage/timers.h"

// An account's tasks. Each has a record in the account's range, and a timer that lists it. So moves
// and repairs set the timers again without knowing what the tasks do.
namespace levee::queue {

// What is left of a task after one piece of it.
struct TaskProgress {
  Time next_at = kNever;  // When to go on, which may be past, or kNever if it is done.
  std::string cursor;
  std::size_t work = 1;  // About how many jobs the piece has read or written.
};

// Adds a task, or gives it another time. Pass a time that isn't in the past, because other servers
// have already swept the timers up to now.
void set_task(kv::Transaction& transaction, Timers& timers, const TaskName& name, Time at,
              std::string cursor = "");

// The same without a read, for a task that no timer lists.
void put_task(kv::Transaction& transaction, Timers& timers, const TaskName& name, Time at,
              std::string cursor);

// It does nothing if there is no such task.
void erase_task(kv::Transaction& transaction, Timers& timers, const TaskName& name);

// Gives a stored task a timer in this database, for its own time or for now, whichever is later. If
// its value is damaged, that is now.
void restore_task(kv::Transaction& transaction, Timers& timers, const kv::KeyValue& row, Time now);

// Takes a stored task out of its timer. The timer of a damaged one drops it when it fires.
void clear_timer_of_task(Timers& timers, const kv::KeyValue& row);

// Where a task that the timer lists goes on. None if it is gone, or has another timer by now. A
// damaged task begins again.
std::optional<std::string> cursor_of_task(kv::Reader& reader, const TaskName& name,
                                          const TimerId& timer);

}  // namespace levee::queue
