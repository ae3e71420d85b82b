#pragma once

#include <optional>
#include <string>

#include "kv/write_back_cache.h"
#include "queue/storage/records.h"

namespace levee::queue {

// The waiting jobs of one key, or a function's jobs without a key, during one transaction. They
// leave by priority, then due time, then arrival.
//
// Jobs that arrive together share one record, a bundle. The key queue's record holds the position
// of each lane's first bundle, and a scan for the next one starts there. So no read passes the
// tombstones of jobs that have left.
class KeyQueue {
 public:
  // In a strict queue, a job that has been started blocks all that have not.
  KeyQueue(kv::Transaction& transaction, std::string bundle_prefix, KeyQueueRecord& record,
           bool is_strict);

  KeyQueueRecord& record() { return record_; }
  bool is_idle() const { return record_.heads.empty() && record_.leased == 0; }

  // When the next job is due; kNever if there is none.
  Time due_at() const;

  // Adds a job behind all that are due at the same time, and sets its `arrival`.
  // `bundles_opened` is the function's counter.
  void append(JobRecord& job, std::int64_t& bundles_opened);

  // Adds a job that has been started before. It keeps its position among those due at the same
  // time.
  void put_back(const JobRecord& job);

  // Adds a job at the position that its record names.
  void restore(const JobRecord& job);

  void remove(const JobRecord& job);

  // Removes the first job that is due. There must be one.
  QueuedJobRef pop(Time now);

  void save() { bundles_.save(); }

 private:
  // The bundle that this transaction appended to last.
  struct Tail {
    BundlePosition position;
    std::size_t size = 0;
  };

  bool may_start(const BundlePosition& head) const;
  void note_bundle(const BundlePosition& position);
  void note_emptied(const BundlePosition& position);

  kv::Transaction& transaction_;
  const std::string prefix_;
  KeyQueueRecord& record_;
  const bool is_strict_;
  kv::WriteBackCache<Bundle> bundles_;
  std::optional<Tail> tail_;
};

}  // namespace levee::queue
