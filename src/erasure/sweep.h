#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "messages/policy/policies.h"

namespace levee::erasure {

// One pass over a store's purges, nonces and side records, which drops those that are dead:
//
// - the records that a sealed erasure covers;
// - the rows that have landed below a purge;
// - the orphans: what hangs on a message that was purged or deleted.
//
// It keeps its position only in memory, because a position may hold a name.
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
  Task<Result<std::vector<messages::ScanRange>>> narrow(const messages::ScanRange& range,
                                                        const Error& error);
  Task<Result<std::vector<messages::ChannelWrites>>> dead_among(
      std::span<messages::ChannelWrites> page);

  const std::shared_ptr<messages::MessageStore> store_;
  const messages::PoliciesPtr policies_;
  const Orphans orphans_;
  std::optional<std::vector<messages::ScanRange>> ranges_;  // Those that are left, once known.
};

}  // namespace levee::erasure
