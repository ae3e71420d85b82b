#include "queue/storage/tasks.h"

#include "kv/codec.h"
#include "queue/storage/keys.h"

namespace levee::queue {
void put_task(kv::Transaction& transaction, Timers& timers, const TaskName& name, Time at,
              std::string cursor) {
  const TaskRecord task{timers.set(at, name), std::move(cursor)};
  transaction.put(keys::task(name), kv::encode(task));
}

void set_task(kv::Transaction& transaction, Timers& timers, const TaskName& name, Time at,
              std::string cursor) {
  std::string key = keys::task(name);
  if (kv::Value stored = transaction.get(key)) {
    clear_timer_of_task(timers, {std::move(key), std::move(*stored)});
  }
  put_task(transaction, timers, name, at, std::move(cursor));
}

void erase_task(kv::Transaction& transaction, Timers& timers, const TaskName& name) {
  const std::string key = keys::task(name);
  if (kv::Value stored = transaction.get(key)) {
    clear_timer_of_task(timers, {key, std::move(*stored)});
    transaction.erase(key);
  }
}

void restore_task(kv::Transaction& transaction, Timers& timers, const kv::KeyValue& row, Time now) {
  clear_timer_of_task(timers, row);

  TaskRecord task = kv::try_decode<TaskRecord>(row.value).value_or(TaskRecord{});
  put_task(transaction, timers, keys::task_of(row.key), std::max(task.timer.at, now),
           std::move(task.cursor));
}

void clear_timer_of_task(Timers& timers, const kv::KeyValue& row) {
  if (const auto task = kv::try_decode<TaskRecord>(row.value)) {
    timers.clear(task->timer, keys::task_of(row.key));
  }
}

std::optional<std::string> cursor_of_task(kv::Reader& reader, const TaskName& name,
                                          const TimerId& timer) {
  const kv::Value stored = reader.get(keys::task(name));
  if (!stored) {
    return std::nullopt;
  }

  TaskRecord task = kv::try_decode<TaskRecord>(*stored).value_or(TaskRecord{timer});
  return task.timer == timer ? std::optional(std::move(task.cursor)) : std::nullopt;
}

}  // namespace levee::queue
