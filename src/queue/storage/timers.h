#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "kv/write_back_cache.h"
#include "queue/storage/records.h"

namespace levee::queue {

// The database's index of what must happen at a later time, during one transaction. Timers for the
// same time share a record.
class Timers {
 public:
  // Records are numbered from `first_number`, which must be random.
  Timers(kv::Transaction& transaction, std::uint64_t first_number);

  TimerId set(Time at, const JobName& job);
  void set(Time at, const KeyQueueName& key_queue);
  void clear(const TimerId& id, const JobName& job);
  bool lists(const TimerId& id, const JobName& job);

  // The first `limit` timers from `from` up to and with `until`. Those set in this transaction
  // appear only after `save`.
  std::vector<TimerId> between(Time from, Time until, std::size_t limit);

  // Removes a timer, and returns what it was set for.
  TimerRecord take(const TimerId& id);

  // The earliest time that this transaction has set a timer for.
  Time earliest_set() const { return earliest_set_; }

  void save();

 private:
  struct OpenRecord {
    TimerId id;
    TimerRecord* record = nullptr;
    std::size_t size = 0;
  };

  const OpenRecord& make_room(Time at);

  kv::Transaction& transaction_;
  kv::WriteBackCache<TimerRecord> records_;
  std::map<Time, OpenRecord> open_records_;
  std::uint64_t next_number_;
  Time earliest_set_ = kNever;
};

}  // namespace levee::queue
