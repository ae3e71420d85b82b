#pragma once

#include <memory>
#include <span>
#include <vector>

#include "erasure/record_scan.h"
#include "messages/policy/policies.h"

namespace levee::erasure {

// One pass over a store's purges, nonces and side records, which drops those that are dead:
//
// - the records that a sealed erasure covers;
// - the rows that have landed below a purge;
// - the orphans: what hangs on a message that was purged or deleted.
class Sweep {
 public:
  // Orphans are kept during a migration, whose copy could bring them back.
  enum class Orphans { kDropped, kKept };

  Sweep(std::shared_ptr<messages::MessageStore> store, messages::PoliciesPtr policies,
        Orphans orphans);

  // Reads one page, and drops its dead records. Returns whether the pass has ended. After an error
  // it may be called again.
  Task<Result<bool>> step();

 private:
  Task<Result<std::vector<messages::ChannelWrites>>> dead_among(
      std::span<messages::ChannelWrites> page);

  RecordScan scan_;
  const messages::PoliciesPtr policies_;
  const Orphans orphans_;
};

}  // namespace levee::erasure
